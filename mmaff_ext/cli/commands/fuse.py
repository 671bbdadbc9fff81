"""``mmaff fuse``."""

import json
from argparse import ArgumentParser

from ...apis import fuse_dumps
from ..tables import print_accuracies


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('dumps', nargs='+', metavar='DUMP')
    add('--weights', nargs='+', type=float, metavar='W', help='one per dump; default: all 1')
    add('--json', action='store_true', dest='as_json', help='print JSON, with fractions')


def main(dumps: list[str], weights: list[float] | None, as_json: bool) -> None:
    results = fuse_dumps(dumps, weights)
    if as_json:
        print(json.dumps(results))
    else:
        print_accuracies(results)
