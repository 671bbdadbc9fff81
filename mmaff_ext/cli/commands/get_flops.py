"""``mmaff get_flops``, with the arguments of MMAction2's ``get_flops.py``."""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('config', metavar='CONFIG')
    add('--shape', type=int, nargs=5, metavar=tuple('NMTVC'), help='default: one test clip')


def main(config: str, shape: list[int] | None) -> None:
    from mmengine.config import Config

    from ...apis import count_complexity

    counted = count_complexity(Config.fromfile(config), shape)
    print(f'Input shape: {counted.shape}')
    print(f'Flops: {counted.multiply_adds / 1e9:.4g}G (multiply-adds, as MMAction2 counts them)')
    print(f'Params: {counted.parameters / 1e6:.4g}M')
