"""NTU RGB+D's ``.skeleton`` text format.

A frame count; per frame a body count; per body a line of 10 fields (the first is its ID), a joint
count, and a line of 12 fields for each joint (the first three are x, y, z).
"""

import codecs

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .checks import MAX_BODIES, MAX_FRAMES, Fault, check_limit, check_text
from .reading import Detections, Reading

_BODY_FIELDS = 10
_JOINT_FIELDS = 12
_MAX_XYZ_BYTES = 128


class _Lines:
    """Where a text's lines and fields are, found without a Python step for each line."""

    def __init__(self, data: bytes) -> None:
        text = data.removeprefix(codecs.BOM_UTF8).rstrip()
        self.data = b''.join([b'\n', text, b'\n', b' ' * _MAX_XYZ_BYTES])
        self.bytes = np.frombuffer(self.data, np.uint8)
        self.breaks = np.flatnonzero(self.bytes == ord('\n'))
        self.count = len(self.breaks) - 1
        blank = self.bytes <= ord(' ')
        self.fields = np.flatnonzero(blank[:-1] > blank[1:])  # the byte before each field
        self.first_fields = self.fields.searchsorted(self.breaks)
        self._breaks = self.breaks.data  # indexing this gives plain integers, quickly

    def __getitem__(self, line: int) -> bytes:
        if line >= self.count:
            return b''
        return self.data[self._breaks[line] + 1 : self._breaks[line + 1]].strip()

    def fault(self, line: int, expected: str) -> Fault:
        if line >= self.count:
            return Fault(f'the file is cut; expected {expected}', self.count)
        cut = 'the file is cut or damaged; ' if line == self.count - 1 else ''
        found = self[line][:60].decode(errors='replace')
        return Fault(f'{cut}expected {expected}, found {found!r}', line + 1)

    def number(self, line: int, what: str) -> int:
        text = self[line]
        if not text.isdigit() or len(text) > 18:
            raise self.fault(line, f'the number of {what}')
        return int(text)

    def xyz(self, lines: np.ndarray) -> np.ndarray | None:
        """The first three numbers of each joint line, or None if any line is bad."""
        first = self.first_fields[lines]
        if (self.first_fields[lines + 1] - first != _JOINT_FIELDS).any():
            return None
        starts = self.fields[first] + 1
        lengths = self.fields[first + 3] + 1 - starts
        if (width := int(lengths.max())) > _MAX_XYZ_BYTES:
            return None
        # Only these three fields are converted, which is most of the saving.
        columns = np.arange(width + 1, dtype=np.uint8)
        wanted = (columns[:-1] < columns[:, None]).take(lengths, axis=0)
        text = sliding_window_view(self.bytes, width)[starts][wanted].tobytes()
        try:
            xyz = np.fromstring(text, sep=' ')
        except ValueError:
            return None
        return xyz if len(xyz) == 3 * len(lines) else None


def _find_bodies(lines: _Lines, joints: int) -> list[tuple[str, int, int]]:
    """The ID, frame and first joint line of each body in each frame."""
    frames = lines.number(0, 'frames')
    check_limit(frames, MAX_FRAMES, 'frames', line=1)
    bodies, at = [], 1
    for frame in range(frames):
        count = lines.number(at, 'bodies')
        at += 1
        check_limit(count, MAX_BODIES, 'bodies in a frame', line=at)
        for _ in range(count):
            if len(fields := lines[at].split(None, _BODY_FIELDS)) != _BODY_FIELDS:
                raise lines.fault(at, f'a body line of {_BODY_FIELDS} fields')
            if lines.number(at + 1, 'joints') != joints:
                raise lines.fault(at + 1, f'{joints} joints')
            bodies.append((fields[0].decode('latin-1'), frame, at + 2))
            at += 2 + joints
            if at > lines.count:
                raise lines.fault(at, 'more joints')
    if at < lines.count:
        raise Fault('there is more after the last announced frame', at + 1)
    return bodies


def read_skeleton(data: bytes, reading: Reading) -> Detections:
    check_text(data)
    lines, count = _Lines(data), len(reading.layout) if reading.layout else 25
    bodies = _find_bodies(lines, count)
    if not bodies:
        return Detections.empty()
    ids, frames, firsts = zip(*bodies, strict=True)
    suspects = np.add.outer(firsts, np.arange(count)).ravel()
    if (xyz := lines.xyz(suspects)) is None:
        while len(suspects) > 1:
            earlier, later = np.array_split(suspects, 2)
            suspects = earlier if lines.xyz(earlier) is None else later
        raise lines.fault(int(suspects[0]), f'a joint line of {_JOINT_FIELDS} numbers')
    joints = xyz.reshape(len(bodies), -1, 3)
    return Detections(np.array(frames), joints, ids, 'xyz', layout='ntu25', lines=firsts)


def format_clip(keypoint: np.ndarray) -> str:
    """The text of a file that holds (M, T, V, 3) coordinates, with the other fields filled in."""
    lines = [str(keypoint.shape[1])]
    for frame in keypoint.swapaxes(0, 1):
        lines.append(str(len(frame)))
        for body, joints in enumerate(frame, start=1):
            lines += [f'{body} 0 0 0 0 0 0 0 0 2', str(len(joints))]
            lines += [f'{x:.4f} {y:.4f} {z:.4f} 0 0 0 0 0 0 0 0 2' for x, y, z in joints.tolist()]
    return '\n'.join(lines) + '\n'
