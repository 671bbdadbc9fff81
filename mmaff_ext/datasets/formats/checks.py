"""What every reader refuses: sizes past the limits, and values that no sensor gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ...errors import InputError
from ...skeleton import LAYOUTS, Layout

MAX_FILE_BYTES = 256 << 20
MAX_FRAMES = 1_000_000
MAX_BODIES = 64  # at one time
MAX_TRACKS = 10_000
MAX_VALUES = 1 << 26  # bodies x frames x joints x channels
MAX_COORDINATE = 1e8
#: How many times a file's typical coordinate one may be, whatever the unit.
MAX_OUTLIER = 1000
MAX_CONFIDENCE = 1.5  # heat maps overshoot 1 a little


class Fault(InputError):
    """What is wrong with a file, raised by a reader that sees only its bytes.

    Args:
        line: The line at fault, from 1.
        channels: The channels that the file has, where it differs from the layout only in those.
    """

    def __init__(self, cause: str, line: int | None = None, channels: str | None = None) -> None:
        super().__init__(cause)
        self.line = line
        self.channels = channels


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put the file and line before the cause of a ``Fault``."""
    try:
        yield
    except Fault as fault:
        place = f'{file}, line {fault.line}' if fault.line else file
        raise Fault(f'{place}: {fault}', channels=fault.channels) from fault


def check_limit(count: int, limit: int, what: str, line: int | None = None) -> None:
    if count > limit:
        raise Fault(f'has {count:,} {what}; the limit is {limit:,}', line)


def check_size(shape: Sequence[int]) -> None:
    check_limit(math.prod(shape), MAX_VALUES, 'values')


def check_text(data: bytes) -> None:
    if (at := data.find(b'\0')) >= 0:
        raise Fault('has NUL bytes: it is damaged, or not UTF-8', data.count(b'\n', 0, at) + 1)


def _must_be(channels: str, layout: Layout) -> str:
    spelling = f', as in {layout.name}:{channels.split()[0]}' if layout.name in LAYOUTS else ''
    return f"the layout's channels must be {channels}{spelling}"


def wrong_channels(found: str | None, count: int, layout: Layout, line: int | None = None) -> Fault:
    """The file has ``count`` channels, which are ``found`` if that is known."""
    known = found or {2: 'xy', 4: 'xyzc'}.get(count)
    return Fault(
        f'has {count} channels{f" ({found})" if found else ""}, but layout {layout.name!r} has '
        f'{len(layout.channels)} ({layout.channels}); {_must_be(known or "xyz or xyc", layout)}',
        line,
        known,
    )


def _absurd(joints: np.ndarray, layout: Layout) -> tuple[np.ndarray, str]:
    """Which of (..., C) joints are absurd, and what to say of one."""
    size = np.abs(joints[..., : layout.dims])
    sample = size[size > 0]
    sample = sample[:: len(sample) // 2100 * 6 + 1]  # a step that visits every channel
    at = len(sample) * 3 // 4
    typical = float(np.partition(sample, at)[at]) if len(sample) else 0
    if (far := size > min(MAX_COORDINATE, MAX_OUTLIER * typical)).any():
        return far.any(axis=-1), 'is infinite or absurdly far; write NaN for a missing joint'
    last = joints[..., -1]
    if layout.has_confidence:
        cause = f'has no confidence from 0 to {MAX_CONFIDENCE} as its last value'
        hint = f'; if that is z, {_must_be("xyz", layout)}' if layout.dims == 2 else ''
        return (last < 0) | (last > MAX_CONFIDENCE), cause + hint
    if layout.dims == 3 and typical > 50 and not ((last < 0) | (last > MAX_CONFIDENCE)).any():
        cause = 'looks like two pixel coordinates and a confidence'
        return last > 0, f'{cause}; {_must_be("xyc", layout)}'
    return np.zeros(0, bool), ''


def checked_values(
    joints: np.ndarray, layout: Layout, line_of: Callable[..., int] | None = None
) -> np.ndarray:
    """(..., V, C) joints as float32, unless one is absurd.

    Args:
        line_of: The line of a text file that an index (..., joint) came from. Without it, a
            fault gives the index.
    """
    bad, cause = _absurd(joints, layout)
    if bad.any():
        index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
        values = ', '.join(f'{value:g}' for value in joints[index])
        where = '' if line_of else f' at index {list(index)}'
        joint = list(layout.joints)[index[-1]]
        raise Fault(f'{joint}{where} ({values}) {cause}', line_of(*index) if line_of else None)
    return joints.astype(np.float32, order='C')
