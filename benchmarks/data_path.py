"""Reading files, preparing clips and starting up, beside MMAction2's own code."""

import runpy
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from mmengine.config import Config
from mmengine.runner import Runner

from mmaff_ext import config_path
from mmaff_ext.datasets import read_clip
from mmaff_ext.datasets.settings import innermost_dataset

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
