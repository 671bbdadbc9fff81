"""What a timed ``tools/`` process loads: the plain network as a backbone, and a stopwatch."""

import re
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from mmaction.registry import HOOKS, MODELS
from mmengine.hooks import Hook
from torch import Tensor, nn

from mmaff_ext.skeleton import LayoutSpec, get_layout

from .plain import PlainMMAFF


@MODELS.register_module()
class PlainBackbone(PlainMMAFF):
    """The plain network up to its last layer, which the recognizer's head supplies."""

    def __init__(self, layout: LayoutSpec, **options: Any) -> None:
        super().__init__(torch.from_numpy(get_layout(layout).adjacency()), **options)
        self.fc = nn.Identity()  # type: ignore[assignment]

    def forward(self, clips: Tensor) -> Tensor:
        return super().forward(clips)[:, None, :, None, None]


def process_bytes(field: str) -> int:
    found = re.search(rf'{field}:\s*(\d+) kB', Path('/proc/self/status').read_text())
    assert found
    return int(found[1]) << 10


@HOOKS.register_module()
class TakeTurnsHook(Hook):
    """Runs as many steps as it is told to through ``fd``, reports, and waits again.

    A turn holds all that happens between steps too: loading, other hooks, the log.
    """

    priority = 'LOWEST'

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.steps_left = 0
        self.start = time.perf_counter()

    def before_run(self, runner: Any) -> None:
        self.connection = Connection(self.fd)

    def _before_iter(self, *args: Any, **kwargs: Any) -> None:
        if not self.steps_left:
            gpu = torch.cuda.is_available()
            if gpu:
                torch.cuda.synchronize()
            report = {
                'seconds': time.perf_counter() - self.start,
                'resident': process_bytes('VmRSS'),
                'held': torch.cuda.memory_reserved() if gpu else process_bytes('VmRSS'),
                'peak': torch.cuda.max_memory_reserved() if gpu else process_bytes('VmHWM'),
            }
            self.connection.send(report)
            self.steps_left = self.connection.recv() or sys.exit()
            self.start = time.perf_counter()
        self.steps_left -= 1
