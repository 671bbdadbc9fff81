"""What each column of a text file holds, by its name, by ``--columns``, or by its values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

import numpy as np

from ...skeleton import Layout
from .checks import Fault
from .joint_names import words_of

_CONFIDENCE = ('c', 'conf', 'confidence', 'score', 'visibility', 'vis', 'v', 'likelihood', 'prob')
_AXES = {'x': 'x', 'y': 'y', 'z': 'z'} | dict.fromkeys(
    (*_CONFIDENCE, 'visible', 'probability'), 'c'
)
_TIMES = {'time', 'timestamp', 'seconds', 'sec', 'ts', 'millis', 'datetime'}
_NUMBERING = {'id', 'idx', 'index', 'n', 'no', 'nr', 'num', 'number', 'name'}
#: What else may be in the name of a column that orders the rows. `inference_time` does not.
_COUNTING = {
    *(*_NUMBERING, 'count', 'counter', 'video', 'stamp', 'elapsed', 'relative', 'unix', 'utc'),
    *('in', 's', 'ms', 'msec', 'us', 'usec', 'ns'),
}
_PEOPLE = {'person', 'body', 'track', 'tracking', 'tracker', 'player', 'individual', 'animal'}
_PEOPLE |= {'pid', 'uid', 'actor', 'target'}
_JOINTS = {'joint', 'landmark', 'keypoint', 'point', 'node', 'bodypart', 'marker', 'lm', 'kp'}
#: Columns with these words are no joints' places, if others are.
NOT_PLACES = {
    *('rot', 'rotation', 'orientation', 'ori', 'quat', 'quaternion', 'euler', 'angle', 'vel'),
    *('velocity', 'acc', 'accel', 'acceleration', 'bbox', 'box', 'world'),
}
_SPEC_WORDS = ('frame', 'time', 'person', 'joint', 'x', 'y', 'z', 'c', 'skip')


@dataclass(frozen=True)
class Columns:
    """Where things are.

    Attributes:
        values: For each joint of a row, the column of each of ``channels``.
        names: Those joints' names.
        roles: The columns of the ``frame``, ``time``, ``person`` and ``joint``, if there are any.
        spare: The other columns that have a name, with that name.
        dropped: The words of ``--drop`` that applied.
    """

    values: list[list[int]]
    channels: str | None = None
    names: list[str] | None = None
    roles: dict[str, int] = field(default_factory=dict)
    spare: dict[int, str] = field(default_factory=dict)
    dropped: frozenset[str] = frozenset()


def role(name: str) -> str | None:
    """What a column that is not a joint's holds. 'other' is something known to be no joint."""
    words = set(words_of(re.sub('(?i)(?<=[a-z]{4})(id|idx|index|number)$', r'_\1', name)))
    if words - _COUNTING == {'frame'} or words == {'frames'}:
        return 'frame'
    if (words & _TIMES and words - _COUNTING - {'frame'} <= _TIMES) or words == {'t'}:
        return 'time'
    if words == {'id'} or (words & _PEOPLE and words - _NUMBERING <= _PEOPLE):
        return 'person'
    if words & _JOINTS and words <= _JOINTS | _NUMBERING:
        return 'joint'
    others = {'unnamed', 'label', 'class', 'subject', 'frame', 'frames', 'idx', 'index', *_TIMES}
    return 'other' if not words or words & others else None


def _joint_columns(names: Sequence[str], unwanted: set[int]) -> list[tuple[str, dict[str, int]]]:
    """Each name that has an x and a y column, with the column of each of its channels."""
    joints: dict[tuple[tuple[str, ...], int], dict[str, int]] = {}
    repeats: dict[tuple[tuple[str, ...], str], int] = {}
    for column, name in enumerate(names):
        words = list(words_of(name))
        if column not in unwanted and (axes := [word for word in words if word in _AXES]):
            axis = max(reversed(axes), key=lambda word: (word in 'xyz', len(word)))
            del words[len(words) - 1 - words[::-1].index(axis)]
            key = tuple(words), _AXES[axis]
            repeats[key] = repeats.get(key, 0) + 1
            joints.setdefault((key[0], repeats[key]), {})[key[1]] = column
    return [
        ('_'.join(words), found)
        for (words, _), found in joints.items()
        if {'x', 'y'} <= found.keys()
    ]


def with_roles(values: list[list[int]], names: Sequence[str], /, **known: object) -> Columns:
    roles: dict[str, int] = {}
    others = sorted(set(range(len(names))).difference(*values))
    for column in others:
        if (kind := role(names[column])) in ('frame', 'time', 'person', 'joint'):
            roles.setdefault(kind, column)
    if len(values) > 1:
        roles.pop('joint', None)
    if 'frame' in roles:
        roles.pop('time', None)
    spare = {
        c: names[c] for c in others if c not in roles.values() and names[c] not in ('', 'skip')
    }
    return Columns(values, roles=roles, spare=spare, **known)  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def by_name(names: tuple[str, ...], drop: tuple[str, ...]) -> Columns | None:
    """The columns of a header whose names say x and y, such as ``nose_x`` or ``X3``."""
    words = [set(words_of(name)) for name in names]
    asked = set(drop) - {'z', 'c'}
    dropped = frozenset(word for word in asked if any(word in found for found in words))
    unwanted = {i for i, found in enumerate(words) if found & asked}
    if 'image' in asked and any('world' in found for found in words):  # MediaPipe's other set
        unwanted |= {i for i, found in enumerate(words) if 'world' not in found}
        dropped |= {'image'}
    others = {i for i, found in enumerate(words) if found & NOT_PLACES}
    every = _joint_columns(names, unwanted)
    joints = _joint_columns(names, unwanted | others) if others else every
    is_set = 3 * len(joints) <= 2 * len(every) or any(w & {'box', 'bbox'} for w in words)
    joints = joints if is_set and len(joints) > (len(every) > 4) * 2 else every
    joints = [
        joint for joint in joints if joint[0] or len(joints) < 5 or not joints[-1][0] + joints[1][0]
    ]
    if not joints:
        return None
    # The odd ones out, such as a box's corners, are no joints.
    kinds = [''.join(c for c in 'xyzc' if c in found) for _, found in joints]
    channels = Counter(kinds).most_common(1)[0][0]
    joints = [(name, found) for name, found in joints if found.keys() >= set(channels)]
    values = [[found[channel] for channel in channels] for _, found in joints]
    joint_names = [name for name, _ in joints]
    return with_roles(values, names, channels=channels, names=joint_names, dropped=dropped)


def names_from_spec(spec: str, width: int) -> tuple[str, ...]:
    """The header that ``--columns`` stands for. Its part in brackets is repeated for each joint."""
    parts = [
        [w.strip() for w in part.split(',') if w.strip()] for part in re.split('[()]', spec.lower())
    ]
    if len(parts) not in (1, 3) or not all(w in _SPEC_WORDS for part in parts for w in part):
        raise Fault(
            f'--columns is {spec!r}; it must list {", ".join(_SPEC_WORDS)}, with the columns of '
            'one joint in brackets, as in time,(skip,x,y,z)'
        )
    before, joint, after = parts if parts[1:] else (parts[0], [], [])
    count = (width - len(before) - len(after)) // max(len(joint), 1)
    names = [
        *before,
        *(w if w in ('skip', 'joint') else f'{w}{i}' for i in range(count) for w in joint),
        *after,
    ]
    if len(names) != width or not {'x', 'y'} <= {*before, *joint}:
        raise Fault(f'has {width} columns, which do not fit --columns {spec}')
    return tuple(names)


def _counts(column: np.ndarray, strictly: bool = True) -> bool:
    """Whether it rises, as a frame or a time does, but for a clock that wraps."""
    if np.isinf(column).mean() > 0.5:  # a clock time, or a file name
        return True
    steps = np.diff(column[np.isfinite(column)])
    falls = steps[steps < 0]
    wraps = (
        len(falls) <= len(steps) // 20 + 1
        and (-falls > 20 * np.median(steps[steps > 0] if (steps > 0).any() else np.inf)).all()
    )
    return bool(wraps and (not strictly or (steps != 0).all()))


def _numbers_joints(column: np.ndarray, joints: int) -> bool:
    counted = np.arange(len(column)) % joints
    return len(column) >= joints and bool(
        (column - column[0] == counted).all() and column[0] in (0, 1)
    )


def _one_joint_a_row(numbers: np.ndarray, layout: Layout) -> Columns | None:
    columns, roles = list(range(numbers.shape[1])), {}
    if (
        len(columns) > 2
        and (at := next((c for c in (0, 1) if _numbers_joints(numbers[:, c], len(layout))), None))
        is not None
    ):
        roles = {'joint': at} | ({'time': 0} if at else {})
        columns = columns[at + 1 :]
    return Columns([columns], roles=roles) if 2 <= len(columns) <= 4 else None


def _stem(names: list[str]) -> str:
    """What the names start with, such as ``nose`` in ``nosex`` and ``nosey``."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return ''.join(letters[0] for letters in shared)


def _check_stems(stems: list[str], names: list[str], layout: Layout) -> None:
    """Columns are taken by position only if that cannot go against their names."""
    text = re.sub('[\\W_]', '', ''.join(names).lower())
    named = sum(re.sub('[\\W_]', '', joint.lower()) in text for joint in layout.joints)
    if 2 * named > len(layout) and 2 * len(set(stems)) <= len(stems):
        raise Fault('names its joints, but not their channels; end the names in _x, _y and so on')


def by_values(names: Sequence[str] | None, numbers: np.ndarray, layout: Layout) -> Columns:
    """The columns where no name says x or y. Up to two before the joints may count frames."""
    channels, width = len(layout.channels), numbers.shape[1]
    columns, size = list(range(width)), len(layout) * channels

    def joints(chosen: list[int], each: int = channels) -> list[list[int]]:
        return np.reshape(chosen, (-1, each)).tolist()

    if names:
        named = [column for column in columns if role(names[column]) in (None, 'joint')]
        if named and len(named) % size == 0:
            numbers_of = [re.findall('[0-9]{1,9}', names[column]) for column in named]
            if len({re.sub('[0-9]+', '', names[c]) for c in named}) == 1 and all(numbers_of):
                named.sort(key=lambda c: list(map(int, re.findall('[0-9]{1,9}', names[c]))))
                return with_roles(joints(named), names)
            stems = [_stem([names[c] for c in joint]) for joint in joints(named)]
            _check_stems(stems, [names[column] for column in named], layout)
            return with_roles(joints(named), names, names=stems if all(stems) else None)
    for end in (0, -1):  # empty columns that are not a whole joint are the sheet's margin
        empty = np.isnan(numbers[:, columns]).all(axis=0)[:: -1 if end else 1]
        for _ in range(int(np.append(empty, False).argmin()) % channels):
            columns.pop(end)
    if len(columns) < 2 * len(layout) and (
        long := _one_joint_a_row(numbers[:, : columns[-1] + 1], layout)
    ):
        return long
    for each in (3, 4, 5):  # each joint's values follow its number
        extra = len(columns) - each * len(layout)
        if 0 <= extra <= 2:
            indices = numbers[len(numbers) // 2, columns[extra::each]]
            if _numbers_joints(indices, len(layout)):
                values = [joint[1:] for joint in joints(columns[extra:], each)]
                return Columns(values, roles={'time': columns[0]} if extra else {})
    extra = len(columns) % size
    cause = (
        f'has {len(columns)} columns, but layout {layout.name!r} has {size} values '
        f'({len(layout)} joints of {layout.channels})'
    )
    advice = "name the columns in a header, or as in --columns 'time,(x,y,z)'"
    if len(columns) < size or extra > 2:
        raise Fault(f'{cause}; {advice}')
    if extra:
        first = numbers[:, columns[0]]
        plain = (
            not np.isfinite(first[0]) or not first[0] or (first[np.isfinite(first)] % 1 == 0).all()
        )
        counting = all(_counts(numbers[:, column]) for column in columns[:extra])
        if not counting or (_counts(numbers[:, columns[-1]], strictly=False) and not plain):
            raise Fault(f'{cause}, and the first is not clearly a frame or a time; {advice}')
    by_joint = np.reshape(columns[extra:], (-1, channels))
    by_channel = by_joint.reshape(channels, -1).T
    row = np.nan_to_num(numbers[len(numbers) // 2], posinf=0)
    # A joint's x and y differ more than two joints' x do.
    narrow, wide = (np.median(np.ptp(row[order], axis=1)) for order in (by_joint, by_channel))
    is_planar = len(by_joint) == len(layout) > 8 and narrow < 0.3 * wide
    order = by_channel if is_planar else by_joint
    return Columns(order.tolist(), roles={'time': columns[0]} if extra else {})
