"""Which joints a skeleton has, and how they connect."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError, check_choice


@dataclass(frozen=True, eq=False)
class Layout:
    """A forest of named joints.

    Args:
        name: What configs call it.
        joints: Each joint's parent (``None`` at a root), in the order of the data.
        center: The joint that centring moves to the origin.
        limb: The joints of the limb stream, with their own order and parents.
    """

    name: str
    joints: Mapping[str, str | None]
    center: str
    limb: 'Layout | None' = None

    def __len__(self) -> int:
        return len(self.joints)

    def index(self, joint: str) -> int:
        return list(self.joints).index(joint)

    @cached_property
    def parents(self) -> np.ndarray:
        """Each joint's parent. A root is its own parent, so that its bone is zero."""
        return np.array([self.index(parent or joint) for joint, parent in self.joints.items()])

    @cached_property
    def limb_joints(self) -> np.ndarray:
        """Where the limb stream's joints are in this layout."""
        if self.limb is None:
            raise InputError(f'layout {self.name!r} has no limb stream')
        return np.array([self.index(joint) for joint in self.limb.joints])

    def adjacency(self) -> np.ndarray:
        """The identity, inward and outward subsets, (3, V, V); non-zero columns sum to 1."""
        identity = np.eye(len(self))
        inward = identity[:, self.parents] * (1 - identity)
        subsets = np.stack([identity, inward, inward.T])
        return subsets / np.maximum(subsets.sum(axis=1, keepdims=True), 1)


def _chain(parent: str, side: str, *joints: str) -> dict[str, str | None]:
    names = [f'{side}_{joint}' for joint in joints]
    return dict(zip(names, [parent, *names], strict=False))


def _ntu25() -> Layout:
    sides = ('left', 'right')
    arm = ('shoulder', 'elbow', 'wrist', 'hand')
    leg = ('hip', 'knee', 'ankle', 'foot')
    body: dict[str, str | None] = {
        'spine_base': 'spine_mid',
        'spine_mid': 'spine_shoulder',
        'neck': 'spine_shoulder',
        'head': 'neck',
    }
    upper: dict[str, str | None] = {'spine_shoulder': None}
    legs: dict[str, str | None] = {}
    fingers: dict[str, str | None] = {}
    for side in sides:
        body |= _chain('spine_shoulder', side, *arm)
        legs |= _chain('spine_base', side, *leg)
        # The body graph hangs the hand tip from the thumb; the limb graph, from the hand.
        fingers |= {f'{side}_hand_tip': f'{side}_thumb', f'{side}_thumb': f'{side}_hand'}
        upper |= _chain('spine_shoulder', side, *arm, 'hand_tip')
        upper[f'{side}_thumb'] = f'{side}_hand'
    limb = Layout('ntu25_limb', {**upper, 'spine_base': None, **legs}, 'spine_base')
    return Layout('ntu25', {**body, **legs, 'spine_shoulder': None, **fingers}, 'spine_mid', limb)


LAYOUTS = {
    layout.name: layout for body in [_ntu25()] for layout in (body, body.limb) if layout is not None
}


def get_layout(name: str) -> Layout:
    check_choice('layout', name, LAYOUTS)
    return LAYOUTS[name]
