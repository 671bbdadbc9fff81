"""``mmaff import``."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from ...skeleton import PAPER_STREAMS


def _dilation(text: str) -> int | str:
    if text != 'adaptive' and not (text.isdecimal() and int(text)):
        raise ArgumentTypeError(f"{text!r} is not 'adaptive' or a positive number")
    return text if text == 'adaptive' else int(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('weights', help='a state dict saved by torch')
    add('--out', required=True, metavar='DIR', help='where config.py and model.pth go')
    add('--stream', choices=PAPER_STREAMS, help='default: limb if the shapes say so, else joint')
    add(
        '--second-slot',
        help="a lone performer's second body: zeros, or copy (the default for 120 classes)",
    )
    add(
        '--dilation',
        type=_dilation,
        help="'adaptive' or a number; default: adaptive if the kernels are, else 2",
    )
    add('--benchmark', help="the config's splits, such as ntu60_xview; default: cross-subject")


def main(weights: str, out: str, **options: Any) -> None:
    from ...apis import import_weights

    imported = import_weights(weights, out, **options)
    for key, value in imported.found.items():
        print(f'found {key}: {value}')
    for key, value in imported.assumed.items():
        print(f'assumed --{key.replace("_", "-")} {value}')
    print(f'wrote config.py and model.pth to {out}')
