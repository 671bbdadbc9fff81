"""Writing outputs so that they are either complete or absent, by one process at a time."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .errors import InputError

type StrPath = str | os.PathLike[str]
_PARTIAL = '.partial-'


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f'{path}: is a folder, but a file is to be written there')
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f'{_PARTIAL}{os.getpid()}-{path.name}')
    try:
        yield partial
        with partial.open('r+b') as file:  # or a machine that dies may keep only the new name
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding='utf-8')


def file_digest(path: StrPath) -> str:
    with Path(path).expanduser().open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()


def read_record(path: Path, *keys: str) -> dict[str, Any]:
    """A JSON object with those keys, or an empty one if the file is absent or anything else."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.keys() >= set(keys) else {}


@contextmanager
def locking(folder: StrPath) -> Iterator[None]:
    """Hold ``folder`` for one run, and clear what a killed one left half written.

    The system frees the lock when its process ends, however it ends.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(Path(folder, '.lock')).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f'{folder}: another run is writing there; stop it, or choose another --work-dir'
        ) from None
    with held:
        for partial in Path(folder).glob(f'{_PARTIAL}[0-9]*-*'):
            partial.unlink(missing_ok=True)
        yield
