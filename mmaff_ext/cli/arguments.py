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


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group('what a clip file does not say itself').add_argument
    add('--columns', metavar='LIST', help="of text without a header, such as 'time,(skip,x,y,z)'")
    add('--axes', metavar='ORDER', help='of an array, such as CTVM; M is bodies and V joints')
    add('--image-size', metavar='WxH', help='that x and y were divided by, such as 1920x1080')
    add('--drop', metavar='LIST', help="the channels z or c, or a word in columns' names")


def add_check(parser: ArgumentParser) -> None:
    parser.add_argument(
        '--no-check',
        action='store_false',
        dest='check',
        help='also classify clips that are unlike any that the model was trained on',
    )
