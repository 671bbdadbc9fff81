"""Putting a file's joints in a layout's order, by their names, and finding a layout for them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...skeleton import Layout, get_layout
from ...skeleton.builtin import DECLARATIONS
from .checks import Fault
from .reading import Detections, some

_SIDES = {'l': 'left', 'r': 'right'}
_WORD = re.compile(r'\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+')
_UNIT = re.compile(r'\s*[(\[](m|cm|mm|px|s|ms)[)\]]$')
#: Sets of joints that differ only in these words, and in numbers, are bodies.
_BODY_WORDS = {'p', 'person', 'body', 'actor', 'player', 'skeleton', 'left', 'right'}

type Words = tuple[str, ...]


@lru_cache(maxsize=4096)
def words_of(name: str) -> Words:
    """``HandLeft.X`` has the words hand, left and x."""
    return tuple(word.lower() for word in _WORD.findall(_UNIT.sub('', name)))


def _key(name: str, numbers: bool = True) -> Words:
    """The same for ``HandLeft`` and ``l_hand``."""
    words = (_SIDES.get(word, word) for word in words_of(name))
    return tuple(sorted(word for word in words if numbers or not word.isdecimal()))


def _several_sets(marks: set[str]) -> Fault:
    return Fault(
        f'has all joints several times, marked {some(sorted(marks))}; leave a set out with '
        '--drop WORD, or number the sets if they are bodies'
    )


def _by_name(found: list[Words], wanted: list[Words]) -> list[int]:
    """Each full set of the wanted names, such as ``p1_nose`` and so on, then ``p2_nose``."""
    places: dict[Words, list[int]] = {}
    for place, words in enumerate(found):
        places.setdefault(words, []).append(place)
    order, marks = [], set()
    for words, repeats in places.items():
        mark = list((Counter(words) - Counter(wanted[0])).elements())
        names = [tuple(sorted((*joint, *mark))) for joint in wanted]
        if names[0] == words and all(len(places.get(n, ())) == len(repeats) for n in names):
            order += [places[name][i] for i in range(len(repeats)) for name in names]
            marks.add(' '.join(w for w in mark if not w.isdecimal() and w not in _BODY_WORDS))
    if len(marks) > 1:
        raise _several_sets(marks)
    return order


def _order_by_name(names: Words, joints: Words) -> list[int]:
    wanted = list(map(_key, joints))
    joined = {''.join(words_of(joint)[::way]): _key(joint) for joint in joints for way in (1, -1)}
    for numbers in (True, False) if len(set(wanted)) == len(wanted) else ():
        keys = [_key(name, numbers) for name in names]  # without numbers, 0_nose is the nose
        keys = [joined.get(key[0], key) if len(key) == 1 else key for key in keys]  # leftwrist
        if order := _by_name(keys, wanted):
            return order
    return []


def _by_number(names: Sequence[str], joints: int) -> list[int]:
    """In the order of a number in each name that counts the joints, if there is one."""
    numbers = [[int(w) for w in words_of(name) if w.isdecimal() and len(w) < 10] for name in names]
    for at in range(min(map(len, numbers))):
        values = sorted({row[at] for row in numbers})
        if len(values) == joints or (
            len(values) == len(names) and values[-1] - values[0] < len(names)
        ):
            seen: Counter[int] = Counter()
            keys = []
            for row in numbers:  # a number's second use is in the second body
                keys.append(
                    (
                        row[:at] + row[at + 1 :] if len(names) > joints else [],
                        seen[row[at]],
                        row[at],
                    )
                )
                seen[row[at]] += 1
            return sorted(range(len(names)), key=keys.__getitem__)
    return list(range(len(names)))


@lru_cache(maxsize=64)
def _order(names: Words, joints: Words, layout: str) -> tuple[list[int], list[str]]:
    """The file's joints for each body, one body after another, and what to say about them."""
    wanted, count = list(map(_key, joints)), len(joints)
    distinct = len(set(wanted)) == count
    if order := _order_by_name(names, joints):
        spare = [name for place, name in enumerate(names) if place not in set(order)]
        return order, [f'ignored the joints {some(spare)}'] if spare else []
    if len(names) % count:
        raise Fault(f'has {len(names)} joints, but layout {layout!r} has {count}')
    order = _by_number(names, count)
    found = [_key(names[place], numbers=False) for place in order]
    for place, words in enumerate(found):
        if marks := set(words).symmetric_difference(found[place % count]) - _BODY_WORDS:
            raise _several_sets(marks)
        if distinct and words in wanted and wanted.index(words) != place % count:
            raise Fault(
                f'has {joints[wanted.index(words)]} as joint {place % count}, but layout '
                f"{layout!r} has it as joint {wanted.index(words)}; use the layout's order, or "
                'all of its names'
            )
    unknown = f"the joints' names are not those of {layout!r}, so they are taken in their order"
    return order, [unknown] if len(set(found[:count])) > 1 else []


def arrange(found: Detections, layout: Layout) -> None:
    """Give ``found`` the layout's joints, with a row of its own for each body of a wide row."""
    if found.names is None:
        if found.joints.shape[1] != len(layout):
            count = found.joints.shape[1]
            raise Fault(f'has {count} joints, but layout {layout.name!r} has {len(layout)}')
        return
    order, notes = _order(tuple(found.names), tuple(layout.joints), layout.name)
    found.notes += notes
    if order != list(range(found.joints.shape[1])):
        found.joints = found.joints[:, order]
    found.joints = found.joints.reshape(-1, len(layout), found.joints.shape[2])
    if (bodies := len(order) // len(layout)) > 1:
        people = found.people or [''] * len(found.frames)
        found.people = [f'{person or 0}/{i}' for person in people for i in range(bodies)]
        found.frames = found.frames.repeat(bodies)
        found.lines = None if found.lines is None else np.repeat(found.lines, bodies)
        found.damage = {row * bodies: cause for row, cause in found.damage.items()}


def _tree(found: Detections) -> list[int]:
    """The shortest bones that join all joints, taking the file's own links first."""
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    dims = len((found.channels or 'xy').removesuffix('c'))
    points = np.ma.masked_invalid(found.joints[:: len(found.joints) // 20 + 1, :, :dims])
    lengths = np.ma.median(((points[:, None] - points[:, :, None]) ** 2).sum(axis=3) ** 0.5, axis=0)
    costs = 2 + (lengths / (lengths.max() + 1e-9)).filled(1)
    for link in found.links if isinstance(found.links, list) else ():
        if not (
            isinstance(link, list)
            and len(link) == 2
            and all(type(i) is int and 0 <= i < len(costs) for i in link)
        ):
            raise Fault(
                f'has the link {link!r:.40}, which is not two joints counted from 0; give --layout'
            )
        costs[link, link[::-1]] %= 1
        costs[link, link[::-1]] += 0.1
    root = int(costs.sum(axis=1).argmin())
    parents = breadth_first_order(minimum_spanning_tree(costs), root, directed=False)[1]
    return parents.clip(min=-1).tolist()


@lru_cache(maxsize=64)
def _builtin_with(names: Words) -> str | None:
    """The largest built-in layout that has these names, or all but a few, such as a box's."""
    found = []
    for name in DECLARATIONS:
        joints = tuple(get_layout(name).joints)
        if len(names) >= len(joints) and (order := _order_by_name(names, joints)):
            found += (
                [(len(order), order == sorted(order), name)] if len(names) - len(order) <= 4 else []
            )
    return max(found, key=lambda fit: fit[:2])[2] if found else None


def find_layout(found: Detections) -> str | dict[str, Any] | None:
    """The layout that a file's format or names tell, with the file's channels."""
    names, channels = list(found.names or ()), found.channels
    if known := _builtin_with(tuple(names)) or found.layout:
        return f'{known}:{channels}' if channels else known
    are_words = len({_key(name, numbers=False) for name in names}) > 1
    if not (are_words and channels and len(set(names)) == len(names) <= 1000):
        return None
    return dict(joints=names, parents=_tree(found), channels=channels)
