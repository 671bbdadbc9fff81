"""``mmaff export``."""

from argparse import ArgumentParser

from ..arguments import TRAINED, add_imports


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('model', metavar='MODEL', help=TRAINED)
    parser.add_argument('--out', required=True, metavar='FILE.onnx')
    add_imports(parser)


def main(model: str, out: str, imports: list[str]) -> None:
    from ...apis import export_onnx

    difference = export_onnx(model, out, imports=imports)
    print(f'wrote {out}; on varied clips it agrees with PyTorch to {difference:.1e}')
