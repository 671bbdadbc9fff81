"""Time prediction, ONNX and streaming with the NTU-120 configs, beside the plain network.

Run ``python -m benchmarks.inference`` from the checkout, with nothing else running. The weights
are untrained and the clips synthetic, which changes no timing.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from mmaff_ext import config_path
from mmaff_ext.apis import ActionStream, Predictor, export_onnx, load_predictor, predict_files
from mmaff_ext.apis.predictor import BATCH_SIZE
from mmaff_ext.card import Card
from mmaff_ext.datasets import Preprocess, read_clip
from mmaff_ext.datasets.skeleton_file import format_clip
from mmaff_ext.datasets.synthetic import make_clip
from mmaff_ext.engine import build_from_card
from mmaff_ext.engine.checkpoint import CARD_KEY

from .plain import PlainMMAFF

STREAMS = ('joint', 'bone', 'limb')
PARTS = ('latency', 'files', 'commands', 'stream', 'memory')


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


def compare(title: str, jobs: Mapping[str, Callable[[], object]], turns: int) -> None:
    """Print each job's median time, and its share of the plain one's.

    Given several turns, each has ten runs to warm up and ten timed ones: the other library's
    threads spin for a while after its turn, and slow the first runs.
    """
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(turns):
        for name, job in jobs.items():
            times[name] += repeat(job, number=1, repeat=20 if turns > 1 else 1)[-10:]
    print(title)
    for name, seconds in times.items():
        median = statistics.median(seconds)
        share = (
            f', {median / statistics.median(times["plain"]):.2f} of plain'
            if 'plain' in jobs
            else ''
        )
        print(
            f'  {name}: {median:.4g} s ({min(seconds):.3g}-{max(seconds):.3g}){share}', flush=True
        )


def time_one_stream(
    models: Mapping[str, Predictor], files: list[Path], parts: Sequence[str]
) -> None:
    preprocess = Preprocess(models['PyTorch'].cards[0].pipeline)
    layout = preprocess.layout
    network = PlainMMAFF(torch.from_numpy(layout.adjacency())).eval()

    @torch.inference_mode()
    def plain(clips: Sequence[np.ndarray]) -> object:
        return network(torch.from_numpy(np.stack([preprocess(clip) for clip in clips]))).softmax(1)

    def plain_files(some: list[Path]) -> None:
        for start in range(0, len(some), BATCH_SIZE):
            plain([read_clip(file, layout) for file in some[start : start + BATCH_SIZE]])

    def our_files(model: Predictor, some: list[Path]) -> None:
        for _, outcome in predict_files(model, some):
            if isinstance(outcome, Exception):
                raise outcome

    if 'latency' in parts:
        clip = read_clip(files[0], layout)
        ours = {name: partial(model.predict, clip) for name, model in models.items()}
        compare('One stream, a one-person array', {'plain': partial(plain, [clip]), **ours}, 3)
    for some, turns in ((files[:1], 2), (files, 1)) if 'files' in parts else ():
        jobs = {name: partial(our_files, model, some) for name, model in models.items()}
        title = f'One stream, {len(some)} file(s)'
        compare(title, {'plain': partial(plain_files, some), **jobs}, turns)


def time_commands(paths: Mapping[str, Path], files: list[Path]) -> None:
    def command(*arguments: object) -> Callable[[], object]:
        line = [sys.executable, '-m', 'mmaff_ext', *map(str, arguments)]
        return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)

    compare('mmaff --help', {'command': command('--help')}, 2)
    for some in (files[:1], files):
        jobs = {name: command('predict', path, *some) for name, path in paths.items()}
        compare(f'mmaff predict, three streams, {len(some)} file(s), with start-up', jobs, 1)


def time_stream(models: Mapping[str, Predictor], frames: int = 400) -> None:
    poses = make_clip('wave', np.random.default_rng(0))[0]
    print('Streaming with three fused streams and the default step, in frames/s')
    for name, model in models.items():
        for people in (1, 2):
            stream = ActionStream(model)
            source = (dict.fromkeys(range(people), pose) for pose in cycle(poses))
            for frame in islice(source, stream.window):
                stream.update(frame)
            start = time.perf_counter()
            for frame in islice(source, frames):
                stream.update(frame)
            print(f'  {name}, {people} in view: {frames / (time.perf_counter() - start):.0f}')


def measure_memory(folder: Path) -> None:
    """A tiny network and a long step, because only growth matters here. Linux only."""
    tiny = {'model.backbone.widths': [8], 'model.cls_head.in_channels': 8}
    stream = ActionStream(load_predictor(write_model(folder, tiny) / 'joint'), step=64, threshold=0)
    poses = cycle(make_clip('wave', np.random.default_rng(0))[0])
    print('Resident memory of a stream in which someone new enters every 500 frames')
    for frame in range(1, 1_000_001):
        stream.update({frame // 500: next(poses)})
        if frame in (10_000, 100_000, 1_000_000):
            pages = int(Path('/proc/self/statm').read_text().split()[1])
            print(f'  after {frame} frames: {pages * resource.getpagesize() / 2**20:.1f} MiB')


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--files', type=int, default=1000)
    parser.add_argument('--parts', nargs='+', choices=PARTS, default=PARTS)
    args = parser.parse_args(argv)

    torch.manual_seed(0)
    print(f'cpu, {torch.get_num_threads()} threads, torch {torch.__version__}')
    with TemporaryDirectory() as name:
        folder = Path(name)
        run, files = write_model(folder / 'run'), write_files(folder, args.files)

        def both(model: Path) -> dict[str, Path]:
            export_onnx(model, model.with_suffix('.onnx'))
            return {'PyTorch': model, 'ONNX': model.with_suffix('.onnx')}

        if {'latency', 'files'} & set(args.parts):
            models = {name: load_predictor(path) for name, path in both(run / 'joint').items()}
            time_one_stream(models, files, args.parts)
        fused = both(run) if {'commands', 'stream'} & set(args.parts) else {}
        if 'commands' in args.parts:
            time_commands(fused, files)
        if 'stream' in args.parts:
            time_stream({name: load_predictor(path) for name, path in fused.items()})
        if 'memory' in args.parts:
            measure_memory(folder / 'tiny')


if __name__ == '__main__':
    main()
