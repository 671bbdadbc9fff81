"""``mmaff run``."""

from argparse import ArgumentParser
from typing import Any

from mmengine.config import DictAction

from ...apis import BENCHMARKS, run_benchmark
from ..tables import print_accuracies


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('benchmark', help=f'{", ".join(BENCHMARKS)}, or what `mmaff prepare` printed')
    add('--ann-file', help="default: the configs'")
    add('--work-dir', help='default: work_dirs/BENCHMARK')
    add('--nproc', type=int, help='processes; default: 2 if there are two GPUs, else 1')
    add('--epochs', type=int, help="scale the schedule to this length; default: the configs'")
    add('--seed', type=int, default=1, help='default: %(default)s')
    add('--batch-size', type=int, help='clips per process. The learning rate follows')
    add('--cfg-options', nargs='+', action=DictAction, metavar='KEY=VALUE', help='for all streams')


def main(**options: Any) -> None:
    results = run_benchmark(**options)
    print('Test accuracy after the last epoch')
    print_accuracies(results)
