"""Writing outputs so that they are either complete or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f'{path}: is a folder, but a file is to be written there')
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f'.partial-{os.getpid()}-{path.name}')
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding='utf-8')
