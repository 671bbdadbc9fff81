"""The ``mmaff`` command, which imports only the subcommand that it is given."""

import keyword
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from importlib import import_module
from io import TextIOWrapper

from ..version import __version__
from .exits import clean_exit

_COMMANDS = {
    'demo': 'do the whole job on a small synthetic set',
    'prepare': 'convert skeleton files for training',
    'run': 'train the streams, test them and fuse',
    'predict': 'classify clip files',
    'stream': 'find actions in a live stream or a long recording',
    'export': 'write a model as one ONNX file',
    'show': 'animate a clip, with its prediction',
    'report': "rebuild a run's report.html",
    'fuse': 'fuse the scores that test.py --dump wrote',
    'import': "convert weights from the authors' code or CTR-GCN",
    'get_flops': "count a config's multiply-adds and parameters",
}
_UPSTREAM_TOOLS = ('train', 'test', 'confusion_matrix', 'publish_model')


def _parser(chosen: str | None) -> ArgumentParser:
    parser = ArgumentParser(prog='mmaff', description='MMAFF for MMAction2.')
    parser.add_argument('--version', action='version', version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar='COMMAND')
    for name, summary in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = f'{name}_' if keyword.iskeyword(name) else name
            command = import_module(f'.commands.{module}', __package__)
            command.add_arguments(subparser)
            subparser.set_defaults(function=command.main)
    for name in _UPSTREAM_TOOLS:
        subparsers.add_parser(name, help=f"run MMAction2's {name}.py, with its arguments")
    return parser


def main(argv: Sequence[str] | None = None, before_work: Callable[[], None] = lambda: None) -> None:
    """``before_work`` is called once the arguments are known to ask for more than help."""
    argv = sys.argv[1:] if argv is None else argv
    chosen = argv[0] if argv else None
    if chosen in _UPSTREAM_TOOLS:
        before_work()
        from .upstream import run_tool

        run_tool(f'{chosen}.py', argv[1:])
        return
    if isinstance(sys.stdout, TextIOWrapper):  # names may be outside the terminal's encoding
        sys.stdout.reconfigure(errors='backslashreplace')
    options = vars(_parser(chosen).parse_args(argv))
    with clean_exit():
        before_work()
        options.pop('function')(**options)
