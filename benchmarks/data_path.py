"""Reading files, preparing clips and starting up, beside MMAction2's own code."""

import json
import runpy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from mmengine.config import Config
from mmengine.runner import Runner

from mmaff_ext import config_path
from mmaff_ext.datasets import read_clip
from mmaff_ext.datasets.settings import innermost_dataset
from mmaff_ext.skeleton import get_layout

from .clips import make_clips, skeleton_text, write_annotations
from .contenders import STGCNPP, UPSTREAM, Case, make_config, started, stock_config
from .results import OURS, Row, one_thread, rates, take_turns

NTU120_CLIPS = 114_000


def _epoch(cfg: Config, ann_file: Path) -> tuple[Callable[[], object], int]:
    """A pass of the training loader in this process, and its number of clips."""
    options = cfg.train_dataloader
    dataset = {**innermost_dataset(options), 'ann_file': str(ann_file)}
    alone = dict(batch_size=64, drop_last=True, num_workers=0, persistent_workers=False)
    loader = Runner.build_dataloader({**options, **alone, 'dataset': dataset})
    return lambda: sum(1 for _ in loader), 64 * len(loader)


def pipeline(turns: int) -> Iterator[Row]:
    with TemporaryDirectory() as folder, one_thread():
        ann_file = Path(folder, 'clips.pkl')
        write_annotations(ann_file, make_clips(500))
        configs = {stream: make_config(Case(stream=stream), OURS) for stream in ('joint', 'limb')}
        configs['limb, strong recipe'] = Config.fromfile(
            config_path('strong/strong_ntu120_xsub_limb')
        )
        for stream, cfg in configs.items():
            ours, clips = _epoch(cfg, ann_file)
            stock, _ = _epoch(stock_config(), ann_file)
            seconds = take_turns({STGCNPP: stock, OURS: ours}, turns)
            yield Row(
                f'Pipeline and collation, {stream}, one core', 'clips/s', rates(clips, seconds)
            )


def reading(turns: int) -> Iterator[Row]:
    converter = runpy.run_path(str(UPSTREAM / 'tools/data/skeleton/gen_ntu_rgbd_raw.py'))
    with TemporaryDirectory() as folder, one_thread():
        files = [Path(folder, f'{i}.skeleton') for i in range(50)]
        for file, clip in zip(files, make_clips(len(files)), strict=True):
            file.write_text(skeleton_text(clip['keypoint']))
        calls: dict[str, Callable[[], object]] = {
            'converter': lambda: [converter['read_xyz'](str(file)) for file in files],
            OURS: lambda: [read_clip(file, 'ntu25') for file in files],
        }
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        speed = rates(megabytes, take_turns(calls, turns))
    yield Row('Reading .skeleton files, one core', 'MB/s', speed)


def _pose_files(folder: Path, frames: int) -> Iterator[tuple[str, Path, Callable[[], object]]]:
    """Two people in some tools' forms, each with the least that any reader must do."""
    rng = np.random.default_rng(0)
    steps = rng.normal(0, 1, (frames, 2, 17, 3)) * (1, 1, 0)
    people = rng.uniform((100, 100, 0.5), (200, 400, 1), (17, 3)) + steps
    people[:, 1, :, 0] += 300
    table, video, series = folder / 'a.csv', folder / 'a.json', folder / 'frames'
    names = ','.join(f'{joint}_{c}' for joint in get_layout('coco17').joints for c in 'xyc')
    np.savetxt(table, people[:, 0].reshape(frames, -1), '%.6f', ',', header=names, comments='')
    yield 'CSV', table, lambda: np.loadtxt(table, delimiter=',', skiprows=1)
    entries = [
        dict(image_id=f'{t}.jpg', keypoints=body.ravel().tolist(), score=3.0, idx=[0.0])
        for t, bodies in enumerate(people)
        for body in bodies
    ]
    video.write_text(json.dumps(entries))
    yield "AlphaPose's JSON", video, lambda: json.loads(video.read_bytes())
    series.mkdir()
    for t, bodies in enumerate(people.round(3).reshape(frames, 2, -1).tolist()):
        found = [dict(person_id=[-1], pose_keypoints_2d=body) for body in bodies]
        (series / f'a_{t}.json').write_text(json.dumps({'people': found}))
    yield (
        "OpenPose's folder",
        series,
        lambda: [json.loads(f.read_bytes()) for f in series.iterdir()],
    )


def pose_files(turns: int) -> Iterator[Row]:
    for frames in (100, 10_000):
        with TemporaryDirectory() as folder, one_thread():
            for name, path, parse in _pose_files(Path(folder), frames):
                ours = partial(read_clip, path, 'coco17', notes=[])
                calls: dict[str, Callable[[], object]] = {'parsing alone': parse, OURS: ours}
                times = {key: [1000 * s for s in x] for key, x in take_turns(calls, turns).items()}
                yield Row(f'Reading {name}, {frames:,} frames', 'ms', times)


def startup(turns: int) -> Iterator[Row]:
    """From the start of ``tools/train.py`` to its first batch. It needs 4 GB of disk."""
    seconds: list[float] = []
    resident = []
    with TemporaryDirectory() as folder:
        ann_file = Path(folder, 'clips.pkl')
        for count, starts in ((200, 1), (NTU120_CLIPS, (turns + 2) // 3)):
            write_annotations(ann_file, make_clips(count))
            seconds.clear()
            for _ in range(starts):
                with started(Case(batch=64), OURS, ann_file) as process:
                    seconds.append(process.startup)
                    resident.append(process.first['resident'] / 1e6)
        size = ann_file.stat().st_size / 1e6
    yield Row(f'Start-up, {NTU120_CLIPS:,} clips', 's', {OURS: seconds})
    data = [whole - resident[0] for whole in resident[1:]]
    yield Row("A process's data in memory", 'MB', {'file': [size], OURS: data})
