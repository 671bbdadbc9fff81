"""``mmaff fuse``."""

import json
from argparse import ArgumentParser
from typing import Any

from ..tables import print_accuracies


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('paths', nargs='+', metavar='DUMP', help="from test.py --dump, or CTR-GCN's score files")
    add('--weights', nargs='+', type=float, metavar='W', help='one per dump; default: all 1')
    add(
        '--search-on',
        nargs='+',
        metavar='DUMP',
        help="choose the weights on the same models' dumps of another split, in the same order",
    )
    add('--labels', metavar='FILE', help="for CTR-GCN's scores: its .npz, or a label on each line")
    add('--by-position', action='store_true', help='match clips by their order, not their names')
    add('--json', action='store_true', dest='as_json', help='print JSON, with fractions')


def main(as_json: bool, **options: Any) -> None:
    from ...apis import fuse_dumps

    results = fuse_dumps(**options)
    if as_json:
        print(json.dumps(results))
    else:
        print_accuracies(results)
