"""UTD-MHAD's ``.mat`` files: MATLAB's level 5 format, with ``d_skel`` of shape (V, C, T).

``scipy.io.loadmat`` trusts a file's type codes, and one damaged byte can crash the process.
"""

import struct
import zlib
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...skeleton import Layout
from .archives import unpacking
from .array_file import array_tracks
from .checks import MAX_FILE_BYTES, Fault, check_size
from .tracks import Track

_NAME = b'd_skel'
_HEADER = 128
_VERSION = b'\x00\x01IM'  # little-endian
_MATRIX, _COMPRESSED = 14, 15
_DTYPES = {1: 'i1', 2: 'u1', 3: '<i2', 4: '<u2', 5: '<i4', 6: '<u4', 7: '<f4', 9: '<f8'}


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each data element's type and contents."""
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from('<II', data, at)
        if kind >> 16:  # up to four bytes are kept in the tag itself
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
            continue
        if not kind or at + 8 + size > len(data):
            raise Fault('is cut or damaged')
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _variables(data: memoryview) -> Iterator[memoryview]:
    budget = MAX_FILE_BYTES
    for kind, contents in _elements(data):
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            expanded = stream.decompress(contents, budget + 1)
            budget -= len(expanded)
            if budget < 0 or not stream.eof:
                raise Fault(f'is cut or damaged, or expands to over {MAX_FILE_BYTES:,} bytes')
            kind, contents = next(_elements(memoryview(expanded)), (0, contents))
        if kind == _MATRIX:
            yield contents


def read_mat(data: bytes, layout: Layout) -> dict[str, Track]:
    if data[_HEADER - 4 : _HEADER] != _VERSION:
        raise Fault("is cut or damaged, or was not saved with MATLAB's -v7 or -v6")
    with unpacking():
        for variable in _variables(memoryview(data)[_HEADER:]):
            parts = list(islice(_elements(variable), 5))  # flags, shape, name, real, imaginary
            if len(parts) == 4 and parts[2][1] == _NAME and parts[3][0] in _DTYPES:
                shape = np.frombuffer(parts[1][1][:16], '<u4').tolist()
                check_size(shape)
                array = np.frombuffer(parts[3][1], _DTYPES[parts[3][0]]).reshape(shape, order='F')
                return array_tracks(np.atleast_3d(array).transpose(2, 0, 1), layout)
    raise Fault('has no d_skel, a real matrix of joints x channels x frames')
