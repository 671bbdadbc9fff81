"""What every reader refuses: sizes past the limits, text that is not UTF-8, other channels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...errors import InputError
from ...skeleton import LAYOUTS, Layout

MAX_FILE_BYTES = 256 << 20
MAX_FRAMES = 1_000_000
MAX_BODIES = 64  # at one time
MAX_TRACKS = 10_000
MAX_VALUES = 1 << 26  # bodies x frames x joints x channels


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


def decode(data: bytes) -> str:
    try:
        text = data.decode('utf-8-sig')
    except UnicodeDecodeError as error:
        cause = 'is not UTF-8 text; save it with the encoding UTF-8 (in Excel, "CSV UTF-8")'
        raise Fault(cause, data.count(b'\n', 0, error.start) + 1) from error
    check_text(data)
    return text


def check_text(data: bytes) -> None:
    if (at := data.find(b'\0')) >= 0:
        raise Fault('has NUL bytes: it is damaged, or not UTF-8', data.count(b'\n', 0, at) + 1)


def must_be(channels: str, layout: Layout) -> str:
    first = channels.split()[0]
    example = f'{layout.name}:{first}' if layout.name in LAYOUTS else f'"channels": "{first}"'
    return f"the layout's channels must be {channels}, as in {example}"


def wrong_channels(found: str | None, count: int, layout: Layout) -> Fault:
    """The file has ``count`` channels, which are ``found`` if that is known."""
    known = found or {2: 'xy', 4: 'xyzc'}.get(count)
    advice = must_be(known or 'xyz or xyc', layout)
    if known and set(layout.channels) < set(known):
        spare = ','.join(name for name in known if name not in layout.channels)
        advice = f'give --drop {spare}, or else {advice}'
    elif count == 3 and layout.channels == 'xy':
        advice = f'give --drop z or --drop c, or else {advice}'
    return Fault(
        f'has {count} channels{f" ({found})" if found else ""}, but layout {layout.name!r} has '
        f'{len(layout.channels)} ({layout.channels}); {advice}',
        channels=known,
    )
