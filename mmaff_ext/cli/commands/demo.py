"""``mmaff demo``."""

from argparse import ArgumentParser

from ..tables import print_accuracies


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('--work-dir', default='work_dirs/demo', help='default: %(default)s')


def main(work_dir: str) -> None:
    from ...apis import run_demo

    results = run_demo(work_dir)
    print('Test accuracy after the last epoch, on synthetic data')
    print_accuracies(results)
    print(f'Data, checkpoints, logs, results.json and report.html are in {work_dir}')
