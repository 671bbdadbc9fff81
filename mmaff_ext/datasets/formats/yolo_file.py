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
    return len({line[:2] for line in lines}) == 1 and all(map(_START.fullmatch, lines))


def read_yolo_frames(frames: dict[int, bytes], reading: Reading) -> Detections:
    joints = len(reading.layout) if reading.layout else 17
    rows = [
        (n, line.split()[5:])
        for n, data in frames.items()
        for line in data.splitlines()
        if line.strip()
    ]
    if not rows:
        return Detections.empty()
    count = len(rows[len(rows) // 2][1])
    each = next((c for c in (3, 2) if 0 <= count - c * joints <= 2), None)
    if each is None:
        raise Fault(
            f"has Ultralytics' lines with {count} values after the box, "
            f'which are not {joints} joints; give --layout'
        )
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
