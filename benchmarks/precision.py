"""Whether bf16 costs accuracy: train in bf16 and in float32, and test in both.

Run ``python -m benchmarks.precision CONFIG [--cfg-options ...]``. It needs no native bf16.
"""

import argparse
import io
from contextlib import redirect_stdout
from copy import deepcopy
from tempfile import TemporaryDirectory

import torch
from mmaction.registry import RUNNERS
from mmengine.config import Config, DictAction
from mmengine.runner import Runner
from torch import Tensor

from mmaff_ext.engine.overrides import merge_options
from mmaff_ext.engine.recipes import scale_schedule

PRECISIONS = ('float32', 'bfloat16')


@torch.no_grad()
def _test(runner: Runner, precision: str) -> tuple[Tensor, Tensor]:
    """Each test clip's top-1 class, and its label."""
    runner.model.backbone.precision = precision
    samples = [s for batch in runner.test_dataloader for s in runner.model.eval().test_step(batch)]
    return torch.cat([s.pred_label for s in samples]), torch.cat([s.gt_label for s in samples])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('--epochs', type=int, default=24)
    parser.add_argument('--seeds', type=int, nargs='+', default=[1, 2, 3])
    parser.add_argument('--cfg-options', nargs='+', action=DictAction, default={})
    args = parser.parse_args()
    base = Config.fromfile(args.config)
    scale_schedule(base, args.epochs)
    merge_options(base, args.cfg_options)
    base.val_cfg = base.val_dataloader = base.val_evaluator = None

    print('| Seed | Trained in | Top-1 | Same class when tested in bf16 and float32 |')
    print('| --- ' * 4 + '|')
    for seed in args.seeds:
        for precision in PRECISIONS:
            cfg = deepcopy(base)
            cfg.randomness, cfg.model.backbone.precision = dict(seed=seed), precision
            with TemporaryDirectory() as cfg.work_dir, redirect_stdout(io.StringIO()):
                runner = RUNNERS.build(cfg)
                runner.train()
                tests = {name: _test(runner, name) for name in PRECISIONS}
            top1 = torch.eq(*tests[precision]).float().mean()
            same = torch.eq(*(classes for classes, _ in tests.values()))
            print(
                f'| {seed} | {precision} | {top1:.1%} | {same.sum()} of {len(same)} |', flush=True
            )


if __name__ == '__main__':
    main()
