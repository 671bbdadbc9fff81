"""Arguments that several subcommands take."""

from argparse import ArgumentParser

TRAINED = 'a checkpoint, a work directory, or the folder that `mmaff import` wrote'


def add_model(parser: ArgumentParser, name: str = 'model') -> None:
    parser.add_argument(name, metavar='MODEL', help=f'an ONNX export, {TRAINED}')


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument('--device', default='cpu', help='such as cuda; default: %(default)s')


def add_imports(parser: ArgumentParser) -> None:
    parser.add_argument(
        '--import',
        action='append',
        default=[],
        dest='imports',
        metavar='MODULE',
        help='a module or .py file that registers classes of your own; may be repeated',
    )
