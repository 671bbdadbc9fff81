"""The ``.mat`` files of UTD-MHAD and Penn Action, in MATLAB's level 5 format.

``scipy.io.loadmat`` trusts a file's type codes, and one damaged byte can crash the process.
"""

import struct
import zlib
from collections.abc import Iterator
from itertools import islice

import numpy as np

from .archives import unpacking
from .checks import MAX_FILE_BYTES, Fault, check_size
from .reading import Detections, Reading, some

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
            if budget < 0:  # some of Penn Action's streams lack their end, but no value
                raise Fault(f'is damaged, or expands to over {MAX_FILE_BYTES:,} bytes')
            kind, contents = next(_elements(memoryview(expanded)), (0, contents))
        if kind == _MATRIX:
            yield contents


def _matrices(data: bytes) -> dict[str, np.ndarray | None]:
    """Each variable, which is None unless it is a real matrix."""
    found: dict[str, np.ndarray | None] = {}
    for variable in _variables(memoryview(data)[_HEADER:]):
        parts = list(islice(_elements(variable), 5))  # flags, shape, name, real, imaginary
        if len(parts) >= 3:
            name = bytes(parts[2][1]).decode('latin-1')
            found[name] = None
            if len(parts) == 4 and parts[3][0] in _DTYPES:
                shape = np.frombuffer(parts[1][1][:16], '<u4').tolist()
                check_size(shape)
                values = np.frombuffer(parts[3][1], _DTYPES[parts[3][0]])
                found[name] = values.reshape(shape, order='F').astype(float)
    return found


def read_mat(data: bytes, reading: Reading) -> Detections:
    if data.startswith(b'MATLAB 7.3'):
        raise Fault("is in MATLAB's -v7.3 format, which is not read; save it with -v7")
    if data[_HEADER - 4 : _HEADER] != _VERSION:
        raise Fault("is cut or damaged, or was not saved with MATLAB's -v7 or -v6")
    with unpacking():
        found = _matrices(data)
        x, y, visible, skeleton = (found.get(key) for key in ('x', 'y', 'visibility', 'd_skel'))
        if skeleton is not None and skeleton.ndim in (2, 3):
            joints, used, layout = np.atleast_3d(skeleton).transpose(2, 0, 1), {'d_skel'}, 'utd20'
        elif x is not None and y is not None and visible is not None and x.ndim == 2:
            # A hidden joint has its place, unless that is the image's edge or corner.
            lost = (visible == 0) & ((x <= 1) | (y <= 1) | (x + y <= 10))
            joints = np.where(lost[..., None], np.nan, np.stack([x, y], axis=-1))
            used, layout = {'x', 'y', 'visibility'}, 'penn13'
        else:
            raise Fault(
                f"has the variables {some(list(found))}, a form that is not read; only UTD-MHAD's "
                "d_skel and Penn Action's x, y and visibility are"
            )
    others = [name for name in found if name not in used]
    notes = [f'ignored the variables {some(others)}'] if others else []
    return Detections(np.arange(len(joints)), joints, layout=layout, notes=notes)
