"""Ultralytics' ``save_txt``: a file for each frame, with a line for each person.

A line has the class, the box, each joint's x, y and perhaps confidence, then perhaps the box's
confidence, and the ID if it is tracking.
"""

import re
from codecs import BOM_UTF8
from contextlib import suppress

import numpy as np

from .checks import Fault
from .reading import Detections, Reading

_START = re.compile(rb'\d{1,2}(?: (?:0\.\d*[1-9]\d*|1)){4}(?: [-+.e\d]+){6,}\s*')


def is_yolo(data: bytes) -> bool:
    lines = list(filter(bytes.strip, data.removeprefix(BOM_UTF8).splitlines()))[:64]
    classes = [line[:2] for line in lines]  # in a table, these would count the frames
    return 0 < len(set(classes)) <= max(len(lines) // 2, 2) and all(map(_START.fullmatch, lines))


def _in_box(line: list[bytes], each: int, joints: int) -> float:
    """The share of a line's joints that are in its box, if each has that many values."""
    x, y, width, height, *values = map(float, line[1:])
    points = np.reshape(values[: each * joints], (joints, each))[:, :2]
    return float((np.abs(points - (x, y)) <= (0.6 * width, 0.6 * height)).all(axis=1).mean())


def _channels(lines: list[list[bytes]], joints: int, is_told: bool) -> int:
    line = sorted(lines[:9], key=len)[len(lines[:9]) // 2]
    count = len(line) - 5
    each = next((c for c in (3, 2) if 0 <= count - c * joints <= 2), 0)
    fits = each and (count - each * joints < 2 or line[-1].isdigit())
    with suppress(ValueError):  # the same number of values may be other joints
        others = [_in_box(line, c, count // c) for c in (2, 3) if c != each and not is_told]
        fits = fits and all(share < _in_box(line, each, joints) + 0.25 for share in others)
    if not fits:
        raise Fault(
            f"has Ultralytics' lines with {count} values after the box, which are not {joints} "
            'joints; give --layout'
        )
    return each


def read_yolo_frames(frames: dict[int, bytes], reading: Reading) -> Detections:
    joints = len(reading.layout) if reading.layout else 17
    rows = [
        (n, line.split())
        for n, data in frames.items()
        for line in data.splitlines()
        if line.strip()
    ]
    if not rows:
        return Detections.empty()
    each = _channels([cells for _, cells in rows[:9]], joints, reading.layout is not None)
    rows = [(number, cells[5:]) for number, cells in rows]
    size = each * joints
    values = np.full((len(rows), size), np.inf)
    for target, (_, cells) in zip(values, rows, strict=True):
        if 0 <= len(cells) - size <= 2:
            with suppress(ValueError):
                target[:] = list(map(float, cells[:size]))
    # A single last value is the box's confidence or the ID.
    tracks = all(cells[-1].isdigit() for _, cells in rows if len(cells) == size + 1)
    has_id = (size + 2, size + 1) if tracks else (size + 2,)
    return Detections(
        np.array([number for number, _ in rows]),
        values.reshape(len(rows), joints, each),
        [cells[-1].decode('latin-1') if len(cells) in has_id else '' for _, cells in rows],
        'xyc'[:each],
        scores_apart=True,
        layout='coco17' if joints == 17 else None,
        notes=['ignored the classes and boxes'],
    )
