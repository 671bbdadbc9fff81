"""Replacing only what the same command made from the same source.

A hidden record beside each output says what made it, and has its digest. So a file that a user has
changed since, or put in its place, counts as the user's.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from re import Pattern
from typing import Any

from .errors import InputError
from .files import StrPath, file_digest, read_record, replacing, write_text


@dataclass(frozen=True)
class Output:
    """A file that ``mmaff COMMAND`` makes from ``sources``.

    Args:
        mark: What tells such a file from a user's own where its record is missing.
        option: The option that chooses another place.
    """

    path: Path
    command: str
    sources: Sequence[StrPath] = ()
    mark: Pattern[bytes] | None = None
    option: str = '--out'

    @property
    def _record(self) -> Path:
        return self.path.with_name(f'.{self.path.name}.made')

    @property
    def _origin(self) -> dict[str, Any]:
        return {'command': self.command, 'sources': sorted(map(os.path.realpath, self.sources))}

    def _read_record(self) -> dict[str, Any]:
        return read_record(self._record, 'command', 'sources', 'digests')

    def _check(self, digest: str) -> None:
        record = self._read_record()
        if not record:
            if self.mark and self.mark.search(self.path.read_bytes()):
                return
            cause = f'is not known to come from `mmaff {self.command}`'
            cause += ' and this source' if self.sources else ''
        elif digest not in record['digests']:
            cause = f'has changed since `mmaff {record["command"]}` made it'
        elif record | self._origin != record:
            cause = f'was made by `mmaff {record["command"]}` from {", ".join(record["sources"])}'
        else:
            return
        raise InputError(
            f'{self.path}: would be lost, and {cause}; choose another {self.option}, or remove it'
        )

    def check(self) -> None:
        """Raise if there is a file that may not be replaced."""
        if self.path.is_file():
            self._check(file_digest(self.path))

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """As :func:`files.replacing`. The very same bytes may replace a file of unknown origin."""
        sources = self._read_record().get('sources', [])
        if sources != self._origin['sources'] and sources and all(map(os.path.exists, sources)):
            self.check()  # its source has not just moved, so the work would be in vain
        with replacing(self.path) as partial:
            yield partial
            digests = [file_digest(path) for path in (partial, self.path) if path.is_file()]
            if digests[0] != digests[-1]:
                self._check(digests[-1])
            # It has both digests, since a kill can come between it and the file.
            write_text(self._record, json.dumps({**self._origin, 'digests': digests}))

    def write_text(self, text: str) -> None:
        with self.replacing() as partial:
            partial.write_text(text, encoding='utf-8')
