"""``mmaff show``."""

from argparse import ArgumentParser

from ..arguments import add_imports, add_model
from ..tables import printable


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('file', metavar='FILE', help='a clip file')
    add('--out', required=True, metavar='FILE.gif')
    add_model(parser, '--model')
    add('--layout', help="the file's layout, if there is no model; default: ntu25")
    add('--fps', type=float, default=30, help="the clip's frame rate; default: %(default)s")
    add_imports(parser)


def main(
    file: str, out: str, model: str | None, layout: str | None, fps: float, imports: list[str]
) -> None:
    from ...apis import load_predictor, show_clip
    from ...registry import import_modules

    import_modules(imports)
    predictor = None if model is None else load_predictor(model)
    prediction = show_clip(file, out, model=predictor, layout=layout, fps=fps)
    if prediction is not None:
        print(printable(f'{file}: {prediction.name} {prediction.score:.1%}'))
    print(f'wrote {out}')
