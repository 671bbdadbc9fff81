"""What the host does in a training step at batch 64, besides starting the network's kernels.

It needs no GPU. The paper's network is made too narrow for its arithmetic to count, and is
"replayed" as with ``cuda_graphs=True``, by graphs that do nothing. That leaves receiving the batch
from a loader worker, preprocessing, the loss, handing out the gradients, the optimizer and hooks.
"""

import time
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from mmaction.registry import RUNNERS
from mmengine.hooks import Hook

from mmaff_ext.models.backbone import PAPER_WIDTHS
from mmaff_ext.models.recognizer import Network
from mmaff_ext.models.replay import Replayed

from .clips import make_clips, repeated, write_annotations
from .contenders import Case, make_config
from .results import OURS, one_thread

_STEPS = 200
IDLE_GRAPHS: dict[str, Any] = dict(
    CUDAGraph=lambda: SimpleNamespace(replay=lambda: None),
    graph=lambda *_, **__: nullcontext(),
    graph_pool_handle=object,
    Stream=lambda _: None,
    mem_get_info=lambda _: (1, 1),
    memory_reserved=lambda _: 0,
    max_memory_allocated=lambda _: 0,
)


class _Clock(Hook):
    """The training thread's own time, so waiting for the loader does not count."""

    def before_train(self, runner: Any) -> None:
        runner.model.shortcut = Replayed(Network(runner.model))
        self.times: list[float] = []

    def before_train_iter(self, *args: Any, **kwargs: Any) -> None:
        self.times.append(time.thread_time())


def milliseconds_a_step() -> float:
    case, clock = Case(batch=64, workers=1), _Clock()
    cfg = make_config(case, OURS)
    cfg.model.backbone.widths = [width // 16 for width in PAPER_WIDTHS]
    cfg.model.cls_head.in_channels = cfg.model.backbone.widths[-1]
    cfg.optim_wrapper.optimizer.update(lr=1e-9, foreach=True)  # the default on a GPU
    cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None, log_level='ERROR')
    cfg.train_cfg.max_epochs = 1
    with TemporaryDirectory() as folder, patch.multiple(torch.cuda, **IDLE_GRAPHS), one_thread():
        cfg.update(ann_file=f'{folder}/clips.pkl', work_dir=folder, device='cpu')
        write_annotations(Path(cfg.ann_file), repeated(make_clips(500), 2 * _STEPS * case.batch))
        runner = RUNNERS.build(cfg)
        runner.register_hook(clock)
        # Recording computes on the CPU, from a gradient that is not yet set.
        with patch('torch.empty_like', torch.zeros_like):
            runner.train()
    return 1000 * median(b - a for a, b in pairwise(clock.times))


if __name__ == '__main__':
    milliseconds = milliseconds_a_step()
    print(f'{milliseconds:.1f} ms a step, enough for {64_000 / milliseconds:,.0f} clips/s')
