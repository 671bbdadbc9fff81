"""``mmaff predict``."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...text import printable
from ..arguments import add_check, add_device, add_imports, add_model, add_reading


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add('files', nargs='+', metavar='FILE', help='a clip file, or a folder of them')
    add('--top-k', type=int, default=1, metavar='K', help='classes to list; default: %(default)s')
    add('--json', action='store_true', dest='as_json', help='print a line of JSON for each file')
    add('--embeddings', metavar='FILE.npz', help="also save each clip's features there")
    add_check(parser)
    add_device(parser)
    add_imports(parser)
    add_reading(parser)


def _line(file: Path, top: list[tuple], reason: str | None, as_json: bool, ranked: bool) -> str:
    if not as_json:
        classes = ', '.join(f'{name} {score:.1%}' for _, name, score in top)
        return printable(f'{file}: {f"no class: {reason}" if reason else classes}')
    rows = [dict(label=label, name=name, score=score) for label, name, score in top]
    best = dict(label=None, name=None, score=None, reason=reason) if reason else rows[0]
    return json.dumps({'file': str(file), **best, **({'top': rows} if ranked else {})})


def main(
    model: str,
    files: list[str],
    top_k: int,
    as_json: bool,
    embeddings: str | None,
    check: bool,
    device: str,
    imports: list[str],
    **options: Any,
) -> None:
    from ...apis import load_predictor, predict_files
    from ...apis.inference.embeddings import embeddings_file, write_embeddings

    if top_k < 1:
        raise InputError(f'--top-k is {top_k}; it must be at least 1')
    output = None if embeddings is None else embeddings_file(embeddings, model, files)
    predictor = load_predictor(model, device, check=check, imports=imports)
    failed, rows_by_file = False, {}
    for file, outcome in predict_files(predictor, files, embed=output is not None, **options):
        if isinstance(outcome, Exception):
            print(printable(f'error: {outcome}'), file=sys.stderr)
            failed = True
            continue
        if outcome.embedding is not None:
            rows_by_file[file] = outcome.embedding
        top = predictor.top(outcome, top_k)
        print(_line(file, top, outcome.reason, as_json, top_k > 1), flush=True)
    if output and rows_by_file:
        write_embeddings(output, rows_by_file)
    if failed:
        sys.exit(1)
