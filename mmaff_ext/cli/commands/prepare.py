"""``mmaff prepare``."""

import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from ...skeleton.builtin import DECLARATIONS
from ...text import printable
from ..arguments import add_imports, add_reading

if TYPE_CHECKING:
    from ...apis.prepare.conversion import Prepared

_KINDS = {
    'folder': "your own clips: arrays, CSV, or a pose estimator's files",
    'ntu60': "NTU RGB+D's .skeleton files",
    'ntu120': "NTU RGB+D 120's .skeleton files",
    'ctrgcn-npz': "one of CTR-GCN's .npz files of NTU",
    'utd-mhad': "UTD-MHAD's skeleton .mat files",
    'nw-ucla': "Northwestern-UCLA's .json files",
}
_SHOWN = 10


def _add_folder_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('--out', metavar='DIR', help='for the clips and configs; default: data/NAME')
    names = ', '.join(DECLARATIONS)
    add('--layout', help=f'{names}, or a JSON file; default: layout.json, or what the clips say')
    add('--table', help='CSV of file, label, and subject or split; default: its labels.csv')
    add('--bodies', type=int, help='the most to keep in a clip; default: all')
    add('--mirror', action='store_true', help='augment by mirroring: left and right mean the same')
    add('--test-share', type=float, default=0.2, help='default: %(default)s')
    add('--seed', type=int, default=0, help='of the split; default: %(default)s')
    add_imports(parser)
    add_reading(parser)


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest='kind', required=True)
    for kind, summary in _KINDS.items():
        subparser = kinds.add_parser(kind, help=summary, description=f'Prepare {summary}.')
        add = subparser.add_argument
        if kind == 'ctrgcn-npz':
            add('source', help='such as NTU60_CS.npz')
            add('--protocol', help="xsub, xview or xset; default: from the file's name")
        elif kind.startswith('ntu'):
            add('source', nargs='+', help='folders or zip archives')
            lists = 'lists of missing skeletons, if they are not in or beside a source'
            add('--missing', nargs='+', default=[], metavar='LIST', help=lists)
        else:
            add('source', help='a folder or zip archive')
        if kind == 'folder':
            _add_folder_options(subparser)
        else:
            add('--out', metavar='FILE.pkl', help='default: in data/skeleton')
        add('--skip-bad', action='store_true', help='list damaged files, and go on without them')


def _some(items: list[str]) -> str:
    return ', '.join(items[:_SHOWN]) + (', ...' if len(items) > _SHOWN else '')


def _describe(summary: 'Prepared', with_names: bool) -> Iterator[tuple[str, str]]:
    sizes = summary.classes.values()
    names = f': {_some(list(map(repr, summary.classes)))}' if with_names else ''
    yield 'layout', summary.layout
    yield 'classes', f'{len(sizes)}, of {min(sizes)} to {max(sizes)} clips{names}'
    yield 'splits', ', '.join(f'{split} {clips}' for split, clips in summary.splits.items())
    yield 'frames', '{0} to {2}, median {1}'.format(*summary.frames)
    yield 'bodies', ', '.join(f'{count} in {n} clips' for count, n in summary.bodies.items())
    if summary.missing:
        yield 'missing', f'{summary.missing:.2%} of joints'
    for reason, clips in (summary.left_out | {'bad': len(summary.bad_files)}).items():
        if clips:
            yield 'left out', f'{clips} {reason}'
    for split, copies in summary.duplicates.items():
        text = f'{len(copies)} clips of {split} are copies of a training clip'
        yield 'duplicates', f'{text}; {split}_unique is without them' if copies else text
    for note in summary.notes:
        yield 'note', note


def main(kind: str, **options: Any) -> None:
    from ...apis import prepare_ctrgcn, prepare_folder, prepare_ntu, prepare_small_set

    functions: dict[str, Any] = {'folder': prepare_folder, 'ctrgcn-npz': prepare_ctrgcn}
    by_name = prepare_ntu if kind.startswith('ntu') else prepare_small_set
    summary = functions.get(kind, partial(by_name, kind.replace('-', '_')))(**options)
    for fault in summary.bad_files:
        print(f'skipped {fault}', file=sys.stderr)
    print(f'wrote {summary.clips} clips to {summary.out}')
    for heading, text in _describe(summary, with_names=kind == 'folder'):
        print(printable(f'  {heading:<10}  {text}'))
    print(f'Train on them with: mmaff run {shlex.join(summary.run)}')
