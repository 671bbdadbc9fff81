"""``tools/train.py`` and ``tools/test.py`` as processes that run when it is their turn.

All contenders share the Runner, loader, head, optimizer and allocator setting. Only the network
differs, which favours the baselines.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from tempfile import TemporaryDirectory

import mmaction
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from mmaff_ext import config_path
from mmaff_ext.datasets import set_input

from . import plugins
from .clips import TWO_BODY_SHARE
from .results import OURS

ROOT = Path(__file__).parents[1]
PLAIN, STGCNPP = 'plain', 'ST-GCN++'
#: Our network with other settings than its defaults: config keys, and whether Triton is used.
VARIANTS: dict[str, tuple[dict, bool]] = {
    'graphs': ({'cuda_graphs': True}, False),
    'Triton': ({}, True),
    'Triton and graphs': ({'cuda_graphs': True}, True),
    'compiled': ({'compile': True}, False),
}
#: The configs and scripts that come with MMAction2.
UPSTREAM = Path(mmaction.__file__).parent / '.mim'
_LAYOUTS = {25: 'ntu25', 17: 'h36m17', 33: 'mediapipe33:xyz'}


@dataclass(frozen=True)
class Case:
    """What is run. The defaults are the shipped joint config's, but for the batch."""

    tool: str = 'train'
    stream: str = 'joint'
    batch: int = 16
    frames: int = 64
    joints: int = 25
    slots: int = 2
    pairs: float = TWO_BODY_SHARE
    precision: str = 'auto'
    workers: int = 2
    shuffle: bool = False  # so that every step has its share of two-body clips


def stock_config() -> Config:
    name = 'stgcnpp_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py'
    return Config.fromfile(UPSTREAM / 'configs' / 'skeleton' / 'stgcnpp' / name)


def make_config(case: Case, contender: str) -> Config:
    init_default_scope('mmaction')
    cfg = Config.fromfile(config_path(f'mmaff_ntu120_xsub_{case.stream}'))
    set_input(cfg, layout=_LAYOUTS[case.joints], bodies=case.slots, frames=case.frames)
    cfg.train_dataloader.batch_size = cfg.test_dataloader.batch_size = case.batch
    cfg.train_dataloader.num_workers = cfg.test_dataloader.num_workers = case.workers
    cfg.train_dataloader.sampler.shuffle = case.shuffle
    if contender in (OURS, *VARIANTS):
        cfg.model.backbone.precision = case.precision
        return cfg
    del cfg.model.neck, cfg.model.backbone.defer_last_taff
    cfg.model.backbone.type = plugins.PlainBackbone.__name__
    if contender == STGCNPP:
        cfg.model.backbone = stock_config().model.backbone
    return cfg


class Process:
    """A started tool, waiting before its next step.

    Attributes:
        startup: Seconds from the start of the process to its first step.
        first, last: The reports of ``TakeTurnsHook`` before the first step and after the latest.
    """

    def __init__(self, cfg: Config, tool: str, ann_file: Path, folder: Path, triton: bool) -> None:
        self.connection, theirs = Pipe()
        cfg.ann_file, cfg.work_dir = str(ann_file), str(folder)
        cfg.custom_imports.imports.append(plugins.__name__)
        cfg.custom_hooks = [dict(type=plugins.TakeTurnsHook.__name__, fd=theirs.fileno())]
        cfg.dump(folder / 'config.py')
        command = [sys.executable, ROOT / 'tools' / f'{tool}.py', folder / 'config.py']
        if tool == 'test':
            command.append(folder / 'weights.pth')
            torch.save({'state_dict': MODELS.build(cfg.model).state_dict()}, folder / 'weights.pth')
        self.log = folder / 'output.txt'
        start = time.perf_counter()
        with self.log.open('w') as log, theirs:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env={**os.environ, 'PYTHONPATH': str(ROOT), 'MMAFF_TRITON': str(int(triton))},
            )
        self.first = self.last = self._report()
        self.startup = time.perf_counter() - start

    def _report(self) -> dict[str, float]:
        try:
            return self.connection.recv()
        except EOFError:
            status = self.process.wait()
            raise ChildProcessError(f'status {status}: {self.log.read_text()[-2000:]}') from None

    def run(self, steps: int) -> float:
        """Seconds for that many steps."""
        self.connection.send(steps)
        self.last = self._report()
        return self.last['seconds']

    @property
    def step_memory(self) -> float:
        """The peak so far, in bytes, above what was held before the first step."""
        return self.last['peak'] - self.first['held']


@contextmanager
def started(case: Case, contender: str, ann_file: Path) -> Iterator[Process]:
    with TemporaryDirectory() as folder:
        cfg, (options, triton) = make_config(case, contender), VARIANTS.get(contender, ({}, False))
        cfg.merge_from_dict(options)
        process = Process(cfg, case.tool, ann_file, Path(folder), triton)
        try:
            yield process
        finally:
            if process.process.poll() is None:
                process.connection.send(0)
            process.process.wait()
