"""Prediction, ONNX and streaming on the CPU, beside the plain network.

The weights are untrained and the clips synthetic, which changes no timing.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from mmaff_ext import config_path
from mmaff_ext.apis import ActionStream, export_onnx, load_predictor
from mmaff_ext.apis.inference.predictor import BATCH_SIZE
from mmaff_ext.checkpoints import build_from_card
from mmaff_ext.checkpoints.card import Card
from mmaff_ext.checkpoints.reading import CARD_KEY
from mmaff_ext.datasets import Preprocess, read_clip
from mmaff_ext.datasets.formats.skeleton_file import format_clip
from mmaff_ext.datasets.synthetic import make_clip
from mmaff_ext.ops import keep_freed_memory

from .contenders import PLAIN
from .plain import PlainMMAFF
from .plugins import process_bytes
from .results import OURS, Row, rates, take_turns

STREAMS = ('joint', 'bone', 'limb')


def write_model(folder: Path, options: Mapping[str, Any] | None = None) -> Path:
    """As much of a work directory as prediction reads."""
    for stream in STREAMS:
        cfg = Config.fromfile(config_path(f'mmaff_ntu120_xsub_{stream}'))
        cfg.merge_from_dict(dict(options or {}))
        card = Card.from_config(cfg)
        weights = build_from_card(card, stream)[0].state_dict()
        (folder / stream).mkdir(parents=True)
        contents = {'meta': {CARD_KEY: card.to_json()}, 'state_dict': weights}
        torch.save(contents, folder / stream / 'epoch_1.pth')
    (folder / 'results.json').write_text(json.dumps({'weights': dict.fromkeys(STREAMS, 1)}))
    return folder


def write_files(folder: Path, count: int) -> list[Path]:
    """One clip in five has two people, about as in NTU-120. The first has one."""
    rng = np.random.default_rng(0)
    motions = ('wave', 'kick', 'squat', 'jumping jack', 'handshake')
    texts = cycle([format_clip(make_clip(motion, rng)) for motion in motions])
    files = [folder / f'{number}.skeleton' for number in range(count)]
    for file in files:
        file.write_text(next(texts))
    return files


def _with_export(model: Path) -> dict[str, Path]:
    export_onnx(model, model.with_suffix('.onnx'))
    return {OURS: model, 'ONNX': model.with_suffix('.onnx')}


def _plain(model: Path) -> Callable[[Sequence[np.ndarray]], object]:
    """The plain network behind that model's preprocessing."""
    keep_freed_memory()
    preprocess = Preprocess(load_predictor(model).cards[0].pipeline)
    network = PlainMMAFF(torch.from_numpy(preprocess.layout.adjacency())).eval()

    @torch.inference_mode()
    def classify(clips: Sequence[np.ndarray]) -> object:
        return network(torch.from_numpy(np.stack([preprocess(clip) for clip in clips]))).softmax(1)

    return classify


def _command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, '-m', 'mmaff_ext', *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def latency(turns: int) -> Iterator[Row]:
    clip = make_clip('wave', np.random.default_rng(0))
    with TemporaryDirectory() as folder:
        model = write_model(Path(folder), {'model.backbone.precision': 'float32'}) / 'joint'
        calls: dict[str, Callable[[], object]] = {PLAIN: partial(_plain(model), [clip])}
        for name, path in _with_export(model).items():
            calls[name] = partial(load_predictor(path).predict, clip)
    # The other library's threads spin for a while after its turn, and slow the first runs.
    seconds = take_turns(calls, turns, runs=8, warm_up=4)
    milliseconds = {name: [1e3 * s for s in samples] for name, samples in seconds.items()}
    yield Row('One single-person clip, float32', 'ms', milliseconds)


def predict(turns: int) -> Iterator[Row]:
    """Whole commands on one stream. The plain network is loaded already."""
    yield Row('mmaff --help', 's', take_turns({OURS: _command('--help')}, turns))
    with TemporaryDirectory() as folder:
        files = write_files(Path(folder), 1000)
        models = _with_export(write_model(Path(folder)) / 'joint')
        classify = _plain(models[OURS])

        def plain() -> None:
            for start in range(0, len(files), BATCH_SIZE):
                classify([read_clip(file, 'ntu25') for file in files[start : start + BATCH_SIZE]])

        def commands(some: list[Path]) -> dict[str, Callable[[], object]]:
            return {name: _command('predict', path, *some) for name, path in models.items()}

        yield Row('mmaff predict, 1 file', 's', take_turns(commands(files[:1]), 1, warm_up=0))
        seconds = take_turns({PLAIN: plain, **commands(files)}, 1, warm_up=0)
        yield Row('mmaff predict, 1,000 files', 'files/s', rates(len(files), seconds))


def _feed(stream: ActionStream, frames: Iterator[dict], count: int) -> None:
    for frame in islice(frames, count):
        stream.update(frame)


def streaming(turns: int) -> Iterator[Row]:
    poses, count = make_clip('wave', np.random.default_rng(0))[0], 96
    with TemporaryDirectory() as folder:
        paths = _with_export(write_model(Path(folder, 'run')))
        models = {name: load_predictor(path) for name, path in paths.items()}
    for people in (1, 2):
        calls = {}
        for name, model in models.items():
            frames = map(partial(dict.fromkeys, range(people)), cycle(poses))
            calls[name] = partial(_feed, ActionStream(model), frames, count)
        speed = rates(count, take_turns(calls, (turns + 1) // 2))
        yield Row(f'Streaming, three streams, {people} in view', 'frames/s', speed)


def stream_memory(turns: int) -> Iterator[Row]:
    """Someone new enters every 500 frames. The network is tiny, since only growth matters."""
    tiny = {'model.backbone.widths': [8], 'model.cls_head.in_channels': 8}
    with TemporaryDirectory() as folder:
        model = load_predictor(write_model(Path(folder), tiny) / 'joint')
    stream = ActionStream(model, step=64, threshold=0)
    poses = cycle(make_clip('wave', np.random.default_rng(0))[0])
    frames = ({number // 500: pose} for number, pose in enumerate(poses))
    samples = {}
    for name, count in (('after 10,000', 10_000), (OURS, 990_000)):
        _feed(stream, frames, count)
        samples[name] = [process_bytes('VmRSS') / 1e6]
    yield Row('Streaming: memory after a million frames', 'MB', samples)
