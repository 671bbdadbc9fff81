"""Frames of tracked people, from JSON lines or from a recording."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

from ...datasets import read_recording
from ...errors import InputError
from ...files import StrPath
from ...skeleton import Layout

MAX_LINE_BYTES = 1 << 24
_FORM = '{"people": {"ID": [[x, y, z], ...], ...}}'


def lines_of(source: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number, as soon as it arrives."""
    for number, line in enumerate(iter(lambda: source.readline(MAX_LINE_BYTES + 1), b''), start=1):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f'{source.name}: line {number} is over {MAX_LINE_BYTES} bytes long')
        if line.strip():
            yield number, line


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError('an id or key occurs twice')
    return found


def parse_frame(line: bytes) -> dict[str, Any]:
    try:
        frame = json.loads(line, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f'cannot be read as JSON: {error}') from error
    if not (isinstance(frame, dict) and isinstance(frame.get('people'), dict)):
        raise InputError(f'must have the form {_FORM}')
    return frame['people']


def recorded_frames(path: StrPath, layout: Layout) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each frame of a clip file that has a body, with its number and every body in it."""
    frames: dict[int, dict[str, Any]] = defaultdict(dict)
    tracks = read_recording(path, layout)
    for person, (numbers, _) in tracks.items():
        for row, number in enumerate(numbers.tolist()):
            frames[number][person] = row
    if min(frames, default=0) < 0:
        raise InputError(f'{path}: has frame {min(frames)}, but a stream counts frames from 0')
    for number in sorted(frames):
        yield number, {key: tracks[key][1][row] for key, row in frames.pop(number).items()}
