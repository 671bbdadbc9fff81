"""Which joints a skeleton has, how they connect, and what their values mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..errors import InputError, check_choice
from .builtin import DECLARATIONS

#: Two or three coordinates, and perhaps a confidence.
CHANNELS = ('xyz', 'xy', 'xyc', 'xyzc')
LAYOUTS = (*DECLARATIONS, *(f'{name}_limb' for name in DECLARATIONS))
MAX_JOINTS = 1000
_KEYS = ('name', 'joints', 'parents', 'center', 'limb', 'mirror', 'channels')

#: A built-in name, such as ``'coco17'``, ``'coco17:xy'`` or ``'ntu25_limb'``, or a declaration.
LayoutSpec = str | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Layout:
    """A forest of named joints. Make one with :func:`get_layout`.

    Attributes:
        name: What messages call it.
        joints: Each joint's parent (``None`` at a root), in the order of the data.
        center: The joints whose mean is the body's centre.
        mirror: The pairs that change places in a mirror.
        channels: One of ``CHANNELS``.
        limb_tree: The limb stream's joints, with their own order and parents.
    """

    name: str
    joints: Mapping[str, str | None]
    center: tuple[str, ...]
    mirror: tuple[tuple[str, str], ...]
    channels: str
    limb_tree: Mapping[str, str | None]

    def __len__(self) -> int:
        return len(self.joints)

    def index(self, joint: str) -> int:
        return list(self.joints).index(joint)

    def _indices(self, joints: Any) -> np.ndarray:
        return np.array([self.index(joint) for joint in joints])

    @property
    def dims(self) -> int:
        """How many of the channels, from the first, are coordinates."""
        return len(self.channels.removesuffix('c'))

    @property
    def has_confidence(self) -> bool:
        return self.channels.endswith('c')

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(V, C): 1 at coordinates, 0 at confidences."""
        return np.tile(np.arange(len(self.channels)) < self.dims, (len(self), 1)).astype(np.float32)

    @cached_property
    def parents(self) -> np.ndarray:
        """Each joint's parent. A root is its own parent, so that its bone is zero."""
        return self._indices(parent or joint for joint, parent in self.joints.items())

    @cached_property
    def center_joints(self) -> np.ndarray:
        return self._indices(self.center)

    @cached_property
    def anchors(self) -> np.ndarray:
        """(V,): whether data may have been centred on the joint, so that it is zero by right."""
        return (self.parents == np.arange(len(self))) | np.isin(
            range(len(self)), self.center_joints
        )

    @cached_property
    def mirrored(self) -> np.ndarray:
        """Each joint's counterpart on the other side, or itself."""
        other = dict(self.mirror) | {right: left for left, right in self.mirror}
        return self._indices(other.get(joint, joint) for joint in self.joints)

    @cached_property
    def limb_joints(self) -> np.ndarray:
        """Where the limb stream's joints are in this layout."""
        return self._indices(self.limb_tree)

    @cached_property
    def limb(self) -> 'Layout':
        """The layout of the limb stream."""
        tree = self.limb_tree
        mirror = tuple(pair for pair in self.mirror if set(pair) <= set(tree))
        return Layout(f'{self.name}_limb', tree, _first_root(tree), mirror, self.channels, tree)

    @property
    def declaration(self) -> dict[str, Any]:
        """Everything but the name, as plain data: equal for two layouts that are the same."""
        return dict(
            **_lists(self.joints),
            center=list(self.center),
            mirror=[list(pair) for pair in self.mirror],
            channels=self.channels,
            limb=_lists(self.limb_tree),
        )

    @property
    def spec(self) -> str | dict[str, Any]:
        """The shortest plain data from which :func:`get_layout` makes this layout."""
        if self.name.removesuffix('_limb') in DECLARATIONS:
            for name in (self.name, f'{self.name}:{self.channels}'):
                if _builtin(name).declaration == self.declaration:
                    return name
        return dict(name=self.name, **self.declaration)

    def with_channels(self, channels: str) -> 'Layout':
        check_choice('channels', channels, CHANNELS)
        return replace(self, channels=channels)

    def adjacency(self) -> np.ndarray:
        """The identity, inward and outward subsets, (3, V, V); non-zero columns sum to 1."""
        identity = np.eye(len(self))
        inward = identity[:, self.parents] * (1 - identity)
        subsets = np.stack([identity, inward, inward.T])
        return subsets / np.maximum(subsets.sum(axis=1, keepdims=True), 1)


def _lists(tree: Mapping[str, str | None]) -> dict[str, list]:
    """Lists, because MMEngine sorts a dict's keys when it writes a config."""
    return dict(joints=list(tree), parents=list(tree.values()))


def _first_root(tree: Mapping[str, str | None]) -> tuple[str]:
    return (next(joint for joint, parent in tree.items() if parent is None),)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _name(joint: object, joints: Sequence[str], key: str) -> str:
    """The name of a joint that is given by name or by index."""
    if type(joint) is int and 0 <= joint < len(joints):
        return joints[joint]
    if not isinstance(joint, str) or joint not in joints:
        raise InputError(f'{key} has {joint!r}, which is neither a joint nor an index from 0')
    return joint


def _names(value: object, joints: Sequence[str], key: str) -> list[str]:
    if not isinstance(value, list | tuple) or not value:
        raise InputError(f'{key} must be a list of joints, not {value!r}')
    names = [_name(joint, joints, key) for joint in value]
    if len(set(names)) < len(names):
        raise InputError(f'{key} has {max(names, key=names.count)!r} twice')
    return names


def _ancestors(tree: Mapping[str, str | None], joint: str) -> list[str]:
    line: list[str] = []
    while (parent := tree[line[-1] if line else joint]) is not None:
        if len(line) == len(tree):
            raise InputError(f'parents lead in a circle through {parent!r}; a root has none')
        line.append(parent)
    return line


def _tree(joints: Sequence[str], parents: Any) -> dict[str, str | None]:
    if not _is_list(parents) or len(parents) != len(joints):
        raise InputError(f'parents must be a list with an entry for each of {len(joints)} joints')
    if sum(given == i for i, given in enumerate(parents)) > 1:
        raise InputError('parents makes several joints their own parent; indices count from 0')
    tree: dict[str, str | None] = {}
    for joint, given in zip(joints, parents, strict=True):
        parent = None if given in (None, -1) else _name(given, joints, 'parents')
        tree[joint] = None if parent == joint else parent
    for joint in tree:
        _ancestors(tree, joint)
    return tree


def _limb_tree(tree: Mapping[str, str | None], limb: Any) -> dict[str, str | None]:
    if isinstance(limb, Mapping):
        return _tree(_names(limb.get('joints'), list(tree), 'limb'), limb.get('parents'))
    kept = dict.fromkeys(_names(limb, list(tree), 'limb'))
    return {j: next((up for up in _ancestors(tree, j) if up in kept), None) for j in kept}


def _pairs_by_name(joints: Sequence[str]) -> list[list[str]]:
    by_lower_case = {joint.lower(): joint for joint in joints}
    rights = {joint: re.sub('left', 'right', joint.lower(), count=1) for joint in joints}
    return [
        [left, by_lower_case[right]]
        for left, right in rights.items()
        if right != left.lower() and right in by_lower_case
    ]


def _declare(name: str, given: Mapping[str, Any]) -> Layout:
    for key in given:
        check_choice('a key', key, _KEYS)
    joints: Any = given.get('joints')
    if not _is_list(joints) or not all(joint and isinstance(joint, str) for joint in joints):
        raise InputError('joints must be a list of names')
    if len(joints) > MAX_JOINTS:
        raise InputError(f'has {len(joints)} joints; the limit is {MAX_JOINTS}')
    tree = _tree(_names(joints, joints, 'joints'), given.get('parents'))
    center = given.get('center', _first_root(tree))
    center = _names(center if _is_list(center) else [center], joints, 'center')
    pairs = given.get('mirror', _pairs_by_name(joints))
    if not _is_list(pairs) or not all(_is_list(pair) and len(pair) == 2 for pair in pairs):
        raise InputError('mirror must be a list of pairs of joints')
    sides = _names([joint for pair in pairs for joint in pair], joints, 'mirror') if pairs else []
    mirror = tuple(zip(sides[::2], sides[1::2], strict=True))
    channels = given.get('channels', 'xyz')
    check_choice('channels', channels, CHANNELS)
    limb = _limb_tree(tree, given.get('limb', joints))
    return Layout(name, tree, tuple(center), mirror, channels, limb)


@cache
def _builtin(spec: str) -> Layout:
    name, colon, channels = spec.partition(':')
    body = name.removesuffix('_limb')
    check_choice('layout', body, DECLARATIONS)
    layout = _declare(body, DECLARATIONS[body])
    layout = layout.with_channels(channels) if colon else layout
    return layout if name == body else layout.limb


def get_layout(spec: LayoutSpec | Layout) -> Layout:
    """The layout of a built-in name, or of a declaration: a dict with these keys.

    - ``joints``: names, in the order of the data.
    - ``parents``: a name or index for each joint; ``None`` or -1 at a root.
    - ``channels``: ``'xyz'`` (the default), ``'xy'``, or either with ``'c'`` for a confidence.
    - ``center``: a joint, or several to average; by default the first root.
    - ``limb``: the limb stream's joints, each hanging from its nearest ancestor among them, or a
      dict of ``joints`` and ``parents``; by default all joints.
    - ``mirror``: pairs of joints; by default those whose names differ by "left" and "right".
    - ``name``: what messages call it.
    """
    if isinstance(spec, Layout):
        return spec
    if isinstance(spec, str):
        return _builtin(spec)
    if not isinstance(spec, Mapping):
        raise InputError(f'layout must be a name or a dict of joints and parents, not {spec!r}')
    name = str(spec.get('name', 'custom'))
    try:
        return _declare(name, spec)
    except InputError as error:
        raise InputError(f'layout {name!r}: {error}') from error
