"""Opening zip archives, ``.npz`` files included, that may be damaged or expand without end."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from ...files import StrPath
from .checks import MAX_FILE_BYTES, Fault

#: Past ``MAX_FILE_BYTES`` in all. NTU's archives expand less than three times.
MAX_EXPANSION = 100
_ERRORS = (BadZipFile, EOFError, NotImplementedError, RuntimeError, ValueError, zlib.error)


@contextmanager
def unpacking() -> Iterator[None]:
    """Turn the many ways in which reading an archive or an array fails into a ``Fault``."""
    try:
        yield
    except Fault:
        raise
    except _ERRORS as error:
        raise Fault(f'is cut or damaged ({error})') from error


def open_archive(file: StrPath | IO[bytes], size: int) -> ZipFile:
    """Open an archive of ``size`` bytes.

    ``zipfile`` stops at a member's announced size, provided that it is deflated and that each
    ``read`` is given a size.
    """
    with unpacking():
        archive = ZipFile(file)
    members = archive.infolist()
    expanded = sum(member.file_size for member in members)
    cause = None
    if expanded > max(MAX_FILE_BYTES, MAX_EXPANSION * size):
        cause = f'would expand from {size:,} to {expanded:,} bytes, over {MAX_EXPANSION} times'
    elif any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        cause = "is not packed with zip's usual method, deflate; unpack it first"
    if cause:
        archive.close()
        raise Fault(cause)
    return archive
