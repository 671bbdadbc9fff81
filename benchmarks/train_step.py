"""Time a training step of the default joint config beside the plain version's.

Run ``python -m benchmarks.train_step`` from the checkout, with nothing else running.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch
from mmaction.structures import ActionDataSample
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.optim import build_optim_wrapper
from mmengine.registry import MODELS, init_default_scope
from torch import Tensor
from torch.nn import functional as F

from mmaff_ext import config_path
from mmaff_ext.ops import PRECISIONS, compute_dtype, keep_freed_memory
from mmaff_ext.progress import track
from mmaff_ext.skeleton import get_layout

from .plain import PlainMMAFF

TWO_BODY_SHARE = 0.22  # 26 of NTU-120's classes
Batch = tuple[Tensor, Tensor]


def make_batches(count: int, size: int) -> list[Batch]:
    """Random NTU-shaped clips, with the two-body ones spread evenly over the batches."""
    clips = torch.randn(count * size, 2, 64, 25, 3)
    pairs_so_far = (torch.arange(len(clips) + 1) * TWO_BODY_SHARE).ceil()
    clips[pairs_so_far.diff() == 0, 1] = 0
    labels = torch.randint(120, (len(clips),))
    return list(zip(clips.split(size), labels.split(size), strict=True))


def mmaff_step(cfg: Config) -> Callable[[Batch], object]:
    """What the Runner calls for each batch."""
    model = MODELS.build(cfg.model).to(get_device())
    optimizer = build_optim_wrapper(model, cfg.optim_wrapper)

    def step(batch: Batch) -> object:
        samples = [ActionDataSample().set_gt_label(label) for label in batch[1]]
        return model.train_step(
            {'inputs': list(batch[0][:, None]), 'data_samples': samples}, optimizer
        )

    return step


def plain_step(cfg: Config) -> Callable[[Batch], object]:
    model = PlainMMAFF(torch.from_numpy(get_layout('ntu25').adjacency())).to(get_device())
    optimizer = build_optim_wrapper(model, cfg.optim_wrapper)

    def step(batch: Batch) -> object:
        clips, labels = (tensor.to(get_device()) for tensor in batch)
        return optimizer.update_params(F.cross_entropy(model(clips), labels))

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--batch-size', type=int, default=16)
    parser.add_argument('--steps', type=int, default=12, help='timed, after three to warm up')
    parser.add_argument('--precision', choices=PRECISIONS, default='auto')
    args = parser.parse_args()

    torch.manual_seed(0)
    keep_freed_memory()  # for both, since the plain version gains from it too
    init_default_scope('mmaction')
    cfg = Config.fromfile(config_path('mmaff_ntu120_xsub_joint'))
    cfg.model.backbone.precision = args.precision
    steps = {'plain': plain_step(cfg), 'mmaff': mmaff_step(cfg)}
    times: dict[str, list[float]] = {name: [] for name in steps}
    batches = make_batches(3 + args.steps, args.batch_size)
    for batch in track(batches, 'timing', len(batches)):
        for name, step in steps.items():
            start = time.perf_counter()
            step(batch)
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)

    dtype = compute_dtype(args.precision, torch.ones(1, device=get_device()))
    print(f'{get_device()}, {torch.get_num_threads()} threads, torch {torch.__version__}, {dtype}')
    timed = {name: seconds[3:] for name, seconds in times.items()}
    for name, seconds in timed.items():
        median = statistics.median(seconds)
        print(
            f'{name}: {median:.3f} s a step ({min(seconds):.3f}-{max(seconds):.3f}), '
            f'{args.batch_size / median:.1f} clips/s, '
            f'{statistics.median(timed["plain"]) / median:.2f}x'
        )


if __name__ == '__main__':
    main()
