"""Frames of tracked people, from JSON lines or from a recording."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...datasets import read_recording
from ...datasets.formats.checks import Fault
from ...datasets.formats.finding import ClipFile
from ...datasets.formats.reading import Detections, Reading, some
from ...datasets.formats.values import checked_rows
from ...errors import InputError
from ...files import StrPath
from ..inference.predictor import Predictor
from .events import Event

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


def _parse_frame(line: bytes) -> dict[str, Any]:
    try:
        frame = json.loads(line, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f'cannot be read as JSON: {error}') from error
    if not (isinstance(frame, dict) and isinstance(frame.get('people'), dict)):
        raise InputError(f'must have the form {_FORM}')
    return frame


def has_own_lines(path: Path) -> bool:
    """Whether it is JSON lines of ``_FORM``, which are streamed, and not a pose estimator's."""
    if path.suffix.lower() not in ('.jsonl', '.ndjson'):
        return False
    head = ClipFile.at(path).head()
    return not head or bool(re.search(rb'"people"\s*:\s*\{', head))


class LineReader:
    """Frames that come as lines, and are numbered by them."""

    def __init__(self, model: Predictor, **options: Any) -> None:
        self.layout, self.has_more = model.layout, False
        self.reading = Reading.of(model.layout, to_fractions=model.takes_fractions, **options)
        self.notes = [
            f'--{key} does not apply to JSON lines'
            for key in ('columns', 'axes')
            if options.get(key)
        ]

    def people(self, line: bytes) -> dict[str, Any]:
        frame = _parse_frame(line)
        people = frame.pop('people')
        if frame and not self.has_more:
            self.has_more = True
            self.notes.append(f'ignored the keys {some(list(frame))}; each line is one frame')
        if self.reading.drop or self.reading.image_size:
            return {key: joints and self._converted(joints) for key, joints in people.items()}
        return people

    def _converted(self, joints: list) -> np.ndarray:
        try:
            width = max(len(joint or ()) for joint in joints)
            pose = np.array([joint or [None] * width for joint in joints], float)
        except (TypeError, ValueError, OverflowError) as error:
            raise Fault(f'has joints that are not numbers ({error})') from error
        return checked_rows(Detections(np.zeros(1, int), pose[None]), self.reading, self.layout)[2][
            0
        ]

    def dated(self, event: Event) -> Event:
        return event


class Recording:
    """A clip file's frames. Its numbers may go in steps, as milliseconds do; ticks go in ones."""

    def __init__(self, path: StrPath, model: Predictor, **options: Any) -> None:
        self.notes: list[str] = []
        self.tracks = read_recording(
            path, model.layout, notes=self.notes, to_fractions=model.takes_fractions, **options
        )
        if not self.tracks:
            raise InputError(f'{path}: has no body')
        self.numbers = np.unique(np.concatenate([track.frames for track in self.tracks.values()]))
        if self.numbers[0] < 0:
            raise InputError(
                f'{path}: has frame {self.numbers[0]}, but a stream counts frames from 0'
            )
        steps = np.diff(self.numbers)
        self.step = int(np.percentile(steps, 25, method='lower')) if len(steps) else 1
        ticks = np.maximum(np.round(steps / self.step).astype(int), 1)
        self.ticks = np.concatenate([[0], ticks.cumsum()]) + self.numbers[0] // self.step

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each frame that has a body, with its tick."""
        frames: dict[int, dict[str, int]] = defaultdict(dict)
        for person, track in self.tracks.items():
            for row, tick in enumerate(
                self.ticks[self.numbers.searchsorted(track.frames)].tolist()
            ):
                frames[tick][person] = row
        for tick in sorted(frames):
            yield tick, {key: self.tracks[key].joints[row] for key, row in frames.pop(tick).items()}

    def people(self, frame: dict[str, Any]) -> dict[str, Any]:
        return frame

    def number(self, tick: int) -> int:
        at = max(int(self.ticks.searchsorted(tick, 'right')) - 1, 0)
        return int(self.numbers[at] + (tick - self.ticks[at]) * self.step)

    def dated(self, event: Event) -> Event:
        """With the file's own numbers."""
        return replace(event, start=self.number(event.start), end=self.number(event.end))
