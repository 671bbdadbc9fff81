"""The paper's ablations (Tables 3-7) in kind, on UTD-MHAD.

Run ``python -m benchmarks.ablations``. Started again, it goes on where it stopped.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from mmaction.registry import HOOKS
from mmengine.config import Config, DictAction
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import nn

from mmaff_ext import config_path
from mmaff_ext.apis.run.stream_job import StreamJob
from mmaff_ext.apis.run.work_dir import input_digests, lock_work_dir, run_settings
from mmaff_ext.cli.exits import clean_exit
from mmaff_ext.datasets import set_input
from mmaff_ext.engine.overrides import merge_options
from mmaff_ext.evaluation import fuse_dumps
from mmaff_ext.models.backbone import PAPER_WIDTHS
from mmaff_ext.models.taff import Context, adaptive_dilation, adaptive_kernel_size

_OPEN_GATE = 'MMAFF, open gate'
#: Each network's changes to MMAFF's backbone.
NETWORKS: dict[str, dict[str, Any]] = {
    'CTR-GCN': dict(kernel_size=5, dilation=2, tff='none'),
    'Kernel': dict(dilation=2, tff='none'),
    'Dilation': dict(kernel_size=5, tff='none'),
    'TA': dict(tff='none'),
    'TFF': dict(kernel_size=5, dilation=2),
    'MMAFF': {},
    _OPEN_GATE: {},
    'MMAFF, released': dict(tff='released'),
}
_THREE = dict(joint=0.6, bone=0.8, limb=0.6)
_FOUR = dict(joint=0.6, bone=0.8, joint_motion=0.3, bone_motion=0.3)
#: Each row's network, and the weights of the streams that it fuses.
ROWS: list[tuple[str, dict[str, float]]] = [
    *((network, {'joint': 1.0}) for network in NETWORKS),
    *(('CTR-GCN', {stream: 1.0}) for stream in ('bone', 'limb', 'joint_motion', 'bone_motion')),
    ('CTR-GCN', _FOUR),
    ('CTR-GCN', _THREE),
    ('MMAFF', {'bone': 1}),
    ('MMAFF', {'limb': 1}),
    ('MMAFF', _THREE),
]


@HOOKS.register_module()
class OpenGateHook(Hook):
    """Start Eq. 6's gate at 0.82 for every input, so that it does not halve the residual."""

    def before_train(self, runner: Runner) -> None:
        for module in runner.model.modules():
            if isinstance(module, Context) and runner.iter == 0:
                nn.init.zeros_(module.out.norm.weight)
                nn.init.constant_(module.out.norm.bias, 0.75)


def _config(network: str, stream: str, seed: int, args: argparse.Namespace) -> Config:
    cfg = Config.fromfile(config_path('mmaff_utd_mhad_joint'))
    set_input(cfg, stream=stream, frames=32)
    backbone = cfg.model.backbone
    widths = backbone.get('widths', PAPER_WIDTHS)
    # Narrowed blocks keep the kernels and dilations of the paper's widths.
    backbone.widths = [width // args.narrow for width in widths]
    backbone.kernel_size = list(map(adaptive_kernel_size, widths))
    backbone.dilation = list(map(adaptive_dilation, widths))
    backbone.update(NETWORKS[network])
    cfg.model.cls_head.in_channels = backbone.widths[-1]
    cfg.custom_hooks = [dict(type=OpenGateHook.__name__)] if network == _OPEN_GATE else []
    cfg.randomness = dict(seed=seed)
    cfg.train_cfg.max_epochs = 30
    cfg.param_scheduler[1].milestones = [20, 26]
    cfg.val_cfg = cfg.val_evaluator = cfg.val_dataloader = None
    cfg.default_hooks.checkpoint.update(interval=5, max_keep_ckpts=1)
    merge_options(cfg, args.cfg_options)
    return cfg


def _scores(network: str, stream: str, seed: int, args: argparse.Namespace) -> Path:
    """The test scores of one training, which is run unless it has been."""
    cfg = _config(network, stream, seed, args)
    folder = args.work_dir / f'{network}_{stream}_seed{seed}'.replace(', ', '_').replace(' ', '_')
    job = StreamJob(cfg, folder, stream)
    digests = input_digests([cfg])
    with lock_work_dir(folder, [stream], run_settings({stream: cfg}, 1, digests)):
        if not job.is_finished(digests):
            job.run(1, digests)
    return job.dump


def _row(title: str, accuracies: Sequence[float]) -> str:
    spread = f' ± {stdev(accuracies):.1f}' if accuracies[1:] else ''
    each = ', '.join(f'{top1:.1f}' for top1 in accuracies)
    return f'| {title} | {mean(accuracies):.1f}{spread} | {each} |'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--narrow', type=int, choices=(1, 2, 4), default=1, help='divide widths')
    parser.add_argument('--seeds', type=int, nargs='+', default=[1, 2, 3])
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/ablations'))
    parser.add_argument('--cfg-options', nargs='+', action=DictAction, default={})
    args = parser.parse_args()
    print('| Network | Streams | Top-1 (%) | By seed |\n' + '| --- ' * 4 + '|')
    for network, weights in ROWS:
        accuracies = []
        for seed in args.seeds:
            dumps = [_scores(network, stream, seed, args) for stream in weights]
            accuracies.append(100 * fuse_dumps(dumps, list(weights.values()))['top1']['fused'])
        print(_row(f'{network} | {", ".join(weights)}', accuracies), flush=True)


if __name__ == '__main__':
    with clean_exit():
        main()
