"""Which columns of a CSV clip hold which joint, by their names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...skeleton import Layout
from .checks import Fault, wrong_channels

_CONFIDENCE = ('c', 'conf', 'confidence', 'score', 'visibility', 'vis', 'v', 'likelihood', 'prob')
_AXES = {'x': 'x', 'y': 'y', 'z': 'z'} | dict.fromkeys(_CONFIDENCE, 'c')
_TIMES = {'time', 'timestamp', 'seconds', 'sec'}
#: What else may be in the name of a column that orders the rows. `inference_time` does not.
_COUNTING = {
    *('id', 'idx', 'index', 'n', 'no', 'nr', 'num', 'number', 'count', 'counter', 'video'),
    *('stamp', 'elapsed', 'relative', 'unix', 'utc', 'in', 's', 'ms', 'msec', 'us', 'usec', 'ns'),
}
_SIDES = {'l': 'left', 'r': 'right'}
_WORD = re.compile(r'\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+')
_UNIT = re.compile(r'\s*[(\[](m|cm|mm|px|s|ms)[)\]]$')

Words = tuple[str, ...]


@dataclass(frozen=True)
class Columns:
    """The columns of (body, joint, channel), in that order, and those that order the rows."""

    values: list[int]
    frame: int | None = None
    time: int | None = None
    body: int | None = None


def _words(name: str) -> Words:
    """``HandLeft.X``, ``l_hand_x`` and ``x left hand`` have the same words."""
    words = (word.lower() for word in _WORD.findall(_UNIT.sub('', name)))
    return tuple(sorted(_SIDES.get(word, word) for word in words))


def role(name: str) -> str | None:
    """What a column that is not a joint's holds: 'frame', 'time', 'body', 'other', or unknown."""
    words = set(_words(name))
    if words - _COUNTING == {'frame'} or words == {'frames'}:
        return 'frame'
    if (words & _TIMES and words - _COUNTING <= _TIMES) or words == {'t'}:
        return 'time'
    if words and words <= {'id', 'person', 'body', 'track', 'tracking', 'player', 'idx', 'index'}:
        return 'body' if words - {'idx', 'index'} else 'other'
    others = {'unnamed', 'label', 'class', 'subject', 'frame', 'frames', *_TIMES}
    return 'other' if not words or words & others else None


def _joint_columns(names: Sequence[str]) -> dict[Words, dict[str, int]]:
    """For each name that has an x and a y column, the column of each of its channels."""
    joints: dict[tuple[Words, int], dict[str, int]] = {}
    repeats: dict[tuple[Words, str], int] = {}
    for column, name in enumerate(names):
        words = list(_words(name))
        axes = [word for word in words if word in _AXES]
        if axes:
            axis = max(axes, key=lambda word: (word in 'xyz', len(word)))
            words.remove(axis)
            key = tuple(words), _AXES[axis]
            repeats[key] = repeats.get(key, 0) + 1
            joints.setdefault((key[0], repeats[key]), {})[key[1]] = column
    return {
        words if count == 1 else tuple(sorted((*words, str(count)))): channels
        for (words, count), channels in joints.items()
        if 'x' in channels and 'y' in channels
    }


def _named_bodies(found: list[Words], wanted: list[Words], line: int) -> list[Words]:
    """Each full set of the wanted names, such as ``p1_nose`` and so on, then ``p2_nose``."""
    known, first, kinds, named = set(found), Counter(wanted[0]), set(), []
    for words in found:
        prefix = list((Counter(words) - first).elements())
        if len(prefix) + len(wanted[0]) == len(words) and all(
            tuple(sorted((*joint, *prefix))) in known for joint in wanted
        ):
            named += [tuple(sorted((*joint, *prefix))) for joint in wanted]
            kinds.add(' '.join(word for word in prefix if not word.isdecimal()))
    if len(kinds) > 1:
        cause = f'has all joints several times, marked {sorted(kinds)}'
        raise Fault(f'{cause}; keep one set, or number them if they are bodies', line)
    return named


def _in_order(found: list[Words], layout: Layout, line: int) -> list[Words]:
    """By name where the layout's names are used, else by number, else as they stand."""
    wanted = [_words(joint) for joint in layout.joints]
    places = {words: place for place, words in enumerate(wanted)}
    if len(places) == len(wanted) and (named := _named_bodies(found, wanted, line)):
        return named
    if len(found) % len(layout):
        raise Fault(f'has {len(found)} joints, but layout {layout.name!r} has {len(layout)}', line)
    numbered = all(words and words[0].isdecimal() and len(words[0]) < 10 for words in found)
    if numbered and len({words[1:] for words in found}) == 1:
        return sorted(found, key=lambda words: int(words[0]))
    for place, words in enumerate(found):
        if places.get(words, place) != place and len(places) == len(wanted):
            joint = list(layout.joints)[places[words]]
            raise Fault(
                f'has {joint} as joint {place}, but layout {layout.name!r} has it as joint '
                f"{places[words]}; use the layout's order, or all of its names",
                line,
            )
    return found


def by_name(names: Sequence[str], layout: Layout, line: int) -> Columns | None:
    """The columns of a header whose names say x and y, such as ``nose_x`` or ``X3``."""
    joints = _joint_columns(names)
    if not joints:
        return None
    values = []
    for words in _in_order(list(joints), layout, line):
        channels = ''.join(channel for channel in 'xyzc' if channel in joints[words])
        if channels != layout.channels:
            raise wrong_channels(channels, len(channels), layout, line)
        values += [joints[words][channel] for channel in channels]
    return with_roles(values, names)


def with_roles(values: list[int], names: Sequence[str]) -> Columns:
    others = sorted(set(range(len(names))) - set(values), reverse=True)
    roles = {role(names[column]): column for column in others}
    return Columns(values, roles.get('frame'), roles.get('time'), roles.get('body'))
