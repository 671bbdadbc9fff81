"""Keeping the folder of ``mmaff run`` to one experiment."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..datasets.dataset import require_annotation_file
from ..errors import InputError
from ..files import write_text


def data_digest(path: str) -> str:
    require_annotation_file(path)
    digest = hashlib.sha256()
    with open(path, 'rb') as file:
        while block := file.read(1 << 24):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def claiming(work_dir: Path, streams: Collection[str], settings: dict[str, Any]) -> Iterator[None]:
    """Record the settings, unless the folder holds results that were made with other ones."""
    record = work_dir / 'settings.json'
    text = json.dumps(settings, indent=2, default=str)
    if any(any(work_dir.glob(form.format(s))) for s in streams for form in ('{}.pkl', '{}/*.pth')):
        earlier = json.loads(record.read_bytes()) if record.is_file() else {}
        if changed := [key for key, value in json.loads(text).items() if earlier.get(key) != value]:
            raise InputError(
                f'{work_dir}: holds a run that differs in {", ".join(changed)}; '
                'choose another --work-dir, or remove this one'
            )
    write_text(record, text + '\n')
    yield
