"""NTU RGB+D's ``.skeleton`` text format.

A frame count; per frame a body count; per body a line of 10 fields (the first is its ID), a joint
count, and a line of 12 fields for each joint (the first three are x, y, z).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

JOINTS = 25
_BODY_FIELDS = 10


@dataclass(frozen=True)
class Track:
    """One body ID's frames, (T, 25, 3), with gaps closed, and the frame where they begin."""

    start: int
    joints: np.ndarray

    @property
    def end(self) -> int:
        return self.start + len(self.joints) - 1


def _coordinates(lines: Sequence[str]) -> np.ndarray | None:
    """x, y, z of each joint line, or None if any is bad. The twelfth field shows it is whole."""
    if not lines[0].strip():  # loadtxt would warn of no data
        return None
    try:
        xyz = np.loadtxt(lines, np.float32, comments=None, usecols=(0, 1, 2, 11), ndmin=2)[:, :3]
    except ValueError:
        return None
    return xyz if len(xyz) == len(lines) and np.isfinite(xyz).all() else None


def read_tracks(path: Path) -> list[Track]:
    """The file's tracks in order of first appearance. Frames with no body are not counted."""
    lines = path.read_text(encoding='utf-8-sig', errors='replace').rstrip().split('\n')

    def fault(index: int, expected: str) -> InputError:
        if index >= len(lines):
            return InputError(f'{path}, line {len(lines)}: the file is cut; expected {expected}')
        cut = 'the file is cut or damaged; ' if index == len(lines) - 1 else ''
        found = lines[index][:60]
        return InputError(f'{path}, line {index + 1}: {cut}expected {expected}, found {found!r}')

    def count(index: int, what: str) -> int:
        text = lines[index].strip() if index < len(lines) else ''
        if not text.isdecimal() or len(text) > 18:
            raise fault(index, f'the number of {what}')
        return int(text)

    starts: dict[str, int] = {}
    first_lines: dict[str, list[int]] = {}
    at, frame = 1, 0
    for _ in range(count(0, 'frames')):
        bodies = count(at, 'bodies')
        at += 1
        for _ in range(bodies):
            if at >= len(lines) or len(fields := lines[at].split()) != _BODY_FIELDS:
                raise fault(at, f'a body line of {_BODY_FIELDS} fields')
            if count(at + 1, 'joints') != JOINTS:
                raise fault(at + 1, f'{JOINTS} joints')
            starts.setdefault(fields[0], frame)
            first_lines.setdefault(fields[0], []).append(at + 2)
            at += 2 + JOINTS
            if at > len(lines):
                raise fault(at, 'more joints')
        frame += bodies > 0
    if at < len(lines):
        raise InputError(f'{path}, line {at + 1}: there is more after the last announced frame')

    tracks = []
    for body, firsts in first_lines.items():
        xyz = _coordinates([line for first in firsts for line in lines[first : first + JOINTS]])
        if xyz is None:
            indices = (first + joint for first in firsts for joint in range(JOINTS))
            bad = next(i for i in indices if _coordinates([lines[i]]) is None)
            raise fault(bad, 'a joint line of 12 numbers with finite x, y, z')
        tracks.append(Track(starts[body], xyz.reshape(-1, JOINTS, 3)))
    return tracks


def format_clip(keypoint: np.ndarray) -> str:
    """The text of a file that holds (M, T, 25, 3) coordinates, with the other fields filled in."""
    lines = [str(keypoint.shape[1])]
    for frame in keypoint.swapaxes(0, 1):
        lines.append(str(len(frame)))
        for body, joints in enumerate(frame, start=1):
            lines += [f'{body} 0 0 0 0 0 0 0 0 2', str(JOINTS)]
            lines += [f'{x:.4f} {y:.4f} {z:.4f} 0 0 0 0 0 0 0 0 2' for x, y, z in joints.tolist()]
    return '\n'.join(lines) + '\n'
