"""``mmaff prepare``."""

from argparse import ArgumentParser

from ...apis import prepare_ntu
from ...datasets.ntu import NUM_CLASSES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('dataset', choices=NUM_CLASSES)
    add('source', help='a folder with .skeleton files, at any depth')
    add('--out', required=True, metavar='FILE.pkl', help='the annotation file to write')


def main(dataset: str, source: str, out: str) -> None:
    summary = prepare_ntu(dataset, source, out)
    print(f'wrote {summary.clips} clips to {out}')
    for split, clips in summary.splits.items():
        print(f'  {split}: {clips}')
    for reason, clips in summary.left_out.items():
        print(f'  left out, {reason}: {clips}')
