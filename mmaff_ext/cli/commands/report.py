"""``mmaff report``."""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('work_dir', metavar='DIR', help='the work directory of `mmaff run`')


def main(work_dir: str) -> None:
    from ...apis import write_report

    print(f'wrote {write_report(work_dir)}')
