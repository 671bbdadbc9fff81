"""``mmaff show``."""

from argparse import ArgumentParser
from typing import Any

from ...text import printable
from ..arguments import add_check, add_imports, add_model, add_reading


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('file', metavar='FILE', help='a clip file')
    add('--out', required=True, metavar='FILE.gif')
    add_model(parser, '--model')
    add(
        '--layout',
        help="the file's layout, if there is no model; default: what the file says, or ntu25",
    )
    add('--fps', type=float, default=30, help="the clip's frame rate; default: %(default)s")
    add_check(parser)
    add_imports(parser)
    add_reading(parser)


def main(
    file: str,
    out: str,
    model: str | None,
    layout: str | None,
    fps: float,
    check: bool,
    imports: list[str],
    **options: Any,
) -> None:
    from ...apis import load_predictor, show_clip
    from ...registry import import_modules

    import_modules(imports)
    predictor = None if model is None else load_predictor(model, check=check)
    prediction = show_clip(file, out, model=predictor, layout=layout, fps=fps, **options)
    if prediction is not None:
        said = (
            f'no class: {prediction.reason}'
            if prediction.reason
            else f'{prediction.name} {prediction.score:.1%}'
        )
        print(printable(f'{file}: {said}'))
    print(f'wrote {out}')
