"""The arguments of the ``mmaff`` command."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence

from mmengine.config import DictAction

from .. import __version__
from ..apis import BENCHMARKS
from ..datasets.ntu import NUM_CLASSES
from ..datasets.transforms import SECOND_SLOT_FILLS
from ..skeleton import STREAMS
from . import commands
from .exits import clean_exit
from .upstream import run_tool

_UPSTREAM_TOOLS = ('train', 'test')


def _dilation(text: str) -> int | str:
    if text != 'adaptive' and not (text.isdecimal() and int(text)):
        raise ArgumentTypeError(f"{text!r} is not 'adaptive' or a positive number")
    return text if text == 'adaptive' else int(text)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog='mmaff', description='MMAFF for MMAction2.')
    parser.add_argument('--version', action='version', version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar='COMMAND')

    def command(name: str, function: Callable[..., None], summary: str) -> Callable[..., object]:
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(function=function)
        return subparser.add_argument

    add = command('demo', commands.demo, 'do the whole job on a small synthetic set')
    add('--work-dir', default='work_dirs/demo', help='default: %(default)s')

    add = command('prepare', commands.prepare, "convert NTU's .skeleton files for training")
    add('dataset', choices=NUM_CLASSES)
    add('source', help='a folder with .skeleton files, at any depth')
    add('--out', required=True, metavar='FILE.pkl', help='the annotation file to write')

    add = command('run', commands.run, 'train three streams, test them and fuse')
    add('benchmark', choices=BENCHMARKS)
    add('--ann-file', help='default: data/skeleton/ntu60_3d.pkl or ntu120_3d.pkl')
    add('--work-dir', help='default: work_dirs/BENCHMARK')
    add('--nproc', type=int, help='processes; default: 2 if there are two GPUs, else 1')
    add('--epochs', type=int, help='scale the schedule to this length; default: 80')
    add('--seed', type=int, default=1, help='default: %(default)s')
    add('--batch-size', type=int, help='clips per process; default: 64. The learning rate follows')
    add('--cfg-options', nargs='+', action=DictAction, metavar='KEY=VALUE', help='for all streams')

    add = command('fuse', commands.fuse, 'fuse the scores that test.py --dump wrote')
    add('dumps', nargs='+', metavar='DUMP')
    add('--weights', nargs='+', type=float, metavar='W', help='one per dump; default: all 1')
    add('--json', action='store_true', dest='as_json', help='print JSON, with fractions')

    add = command('import', commands.import_, "convert weights from the authors' code or CTR-GCN")
    add('weights', help='a state dict saved by torch')
    add('--out', required=True, metavar='DIR', help='where config.py and model.pth go')
    add('--stream', choices=STREAMS, help='default: limb if the shapes say so, else joint')
    add(
        '--second-slot',
        choices=SECOND_SLOT_FILLS,
        help="a lone performer's second body; default: copy for 120 classes, else zeros",
    )
    add(
        '--dilation',
        type=_dilation,
        help="'adaptive' or a number; default: adaptive if the kernels are, else 2",
    )
    add('--benchmark', choices=BENCHMARKS, help="the config's splits; default: cross-subject")

    for name in _UPSTREAM_TOOLS:
        subparsers.add_parser(name, help=f"run MMAction2's {name}.py, with its arguments")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] in _UPSTREAM_TOOLS:
        run_tool(f'{argv[0]}.py', argv[1:])
        return
    options = vars(_parser().parse_args(argv))
    with clean_exit():
        options.pop('function')(**options)
