"""One body's joints in JSON: a flat list, a list of lists or of objects, or an object."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from ...skeleton import Layout
from .checks import Fault, check_size
from .reading import Detections

_CONFIDENCES = ('visibility', 'visible', 'confidence', 'score', 'c')
_NAMES = ('name', 'part', 'joint', 'label', 'id', 'index')
_ERRORS = (TypeError, ValueError, OverflowError)


def is_joint(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get('x', ''), int | float | None)


def _stacked(rows: Sequence[Any], damage: dict[int, str]) -> np.ndarray:
    """(K, V, C), or (K, N) from flat lists. A row unlike most others is infinite."""
    sizes = Counter(len(row) for row in rows if row is not None)
    size = sizes.most_common(1)[0][0]
    usual = next(row for row in rows if row is not None and len(row) == size)
    inner = next((len(joint) for joint in usual if isinstance(joint, list | tuple)), 0)
    check_size(shape := (len(rows), size, inner) if inner else (len(rows), size))
    with suppress(*_ERRORS):
        lists = list(chain.from_iterable(rows)) if inner else rows
        if len(sizes) == 1 and set(map(len, lists)) == {shape[-1]}:
            return np.fromiter(chain.from_iterable(lists), float).reshape(shape)
    array = np.full(shape, np.inf)
    for i, row in enumerate(rows):
        try:
            if row is not None:
                filled = [joint or [None] * inner for joint in row] if inner else row
                array[i] = np.array(filled, float).reshape(shape[1:])
        except _ERRORS:
            damage[i] = f'has other values than the {size} of most frames'
    return array


class Bodies:
    """Collects bodies, and makes one array of them."""

    def __init__(self) -> None:
        #: For each body a list, a dict by the joints' names, or what is wrong with it.
        self.values: list[Any] = []
        self.scores: list[Any] = []
        self.names: list[str] | None = None
        self.channels: str | None = None
        #: The keys of a joint's object, and those that were read.
        self.seen: set[str] = set()
        self.used: set[str] = set()

    def add_damage(self, cause: str) -> None:
        self.values.append(cause)
        self.scores.append(None)

    def _objects(self, joints: list) -> list | dict:
        first = next(filter(None, joints))
        keys = ['x', 'y', *({'z'} & first.keys()), *[k for k in _CONFIDENCES if k in first][:1]]
        name = next((key for key in _NAMES if key in first), None)
        self.channels = ''.join(key if key in 'xyz' else 'c' for key in keys)
        self.seen.update(first)
        self.used.update(keys, [name or ''])
        get = itemgetter(*keys)
        if name:
            return {str(joint[name]): get(joint) for joint in joints if joint}
        return [get(joint) if joint else [None] * len(keys) for joint in joints]

    def add(self, joints: Any, scores: list | None) -> None:
        if type(joints) is list:
            joints = (
                self._objects(joints) if type(next(filter(None, joints), 0)) is dict else joints
            )
        elif isinstance(joints.get('x'), list):  # Ultralytics
            keys = [key for key in ('x', 'y', 'z', 'visible') if key in joints]
            self.channels = ''.join(keys).replace('visible', 'c')
            joints = list(zip(*(joints[key] for key in keys), strict=True))
        elif any(map(is_joint, joints.values())):
            joints = self._objects([x and {**x, 'name': name} for name, x in joints.items()])
        self.values.append(joints)
        self.scores.append(scores)

    def detections(
        self, kept: Sequence[int], flat: str | None, layout: Layout | None
    ) -> Detections:
        """The ``kept`` bodies, with no frames yet. ``flat`` are the channels of a flat list."""
        rows, scores = [self.values[i] for i in kept], [self.scores[i] for i in kept]
        damage = {i: row for i, row in enumerate(rows) if type(row) is str}
        if len(damage) == len(rows):
            raise Fault(f'is JSON of a form that is not read: a frame {damage[0]}')
        names = (
            list(dict.fromkeys(chain.from_iterable(x for x in rows if type(x) is dict)))
            or self.names
        )
        rows = [
            None if type(x) is str else list(map(x.get, names or ())) if type(x) is dict else x
            for x in rows
        ]
        joints, channels, has_scores = _stacked(rows, damage), self.channels, any(scores)
        if joints.ndim == 2:
            each = len(flat) if flat else max(joints.shape[1] // len(layout), 2) if layout else 3
            each = joints.shape[1] // len(next(filter(None, scores))) if has_scores else each
            if not each or joints.shape[1] % each:
                raise Fault(f'has {joints.shape[1]} values for a person, not {each} for each joint')
            joints, channels = joints.reshape(len(joints), -1, each), flat
        if joints.shape[2] not in ((2, 3) if has_scores else (2, 3, 4)):
            raise Fault(f'has {joints.shape[2]} values for a joint')
        if has_scores:
            sureness = _stacked(scores, damage)
            if sureness.shape != joints.shape[:2]:
                raise Fault(f'has {joints.shape[1]} joints, but {sureness.shape[1]} confidences')
            channels = 'xyz'[: joints.shape[2]] + 'c'
            joints = np.concatenate([joints, sureness[..., None]], axis=2)
        if names is not None and len(names) != joints.shape[1]:
            raise Fault(f'names {len(names)} joints, but has {joints.shape[1]}')
        return Detections(
            np.zeros(0, int), joints, None, channels, has_scores, names, damage=damage
        )
