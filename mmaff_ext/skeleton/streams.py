"""The input streams, computed from joint positions of shape (..., frames, joints, channels)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import InputError
from .arrays import Array, as_tensor, concat, constant, isnan, take_joints, where
from .layout import Layout
from .steps import center_every_frame

type Part = Callable[[Array, Layout], Array]


def _minus(x: Array, y: Array, layout: Layout) -> Array:
    """The difference of coordinates, and the mean of confidences."""
    if not layout.has_confidence:
        return x - y
    return where(constant(layout.coordinates > 0, x), x - y, (x + y) / 2)


def _joints(joints: Array, layout: Layout) -> Array:
    return joints


def _bones(joints: Array, layout: Layout) -> Array:
    return _minus(joints, take_joints(joints, layout.parents), layout)


def _motion(x: Array, layout: Layout) -> Array:
    return _minus(concat([x[..., 1:, :, :], x[..., -1:, :, :]], -3), x, layout)


def _bone_motion(joints: Array, layout: Layout) -> Array:
    return _motion(_bones(joints, layout), layout)


@dataclass(frozen=True)
class Stream:
    """``parts`` side by side in the channels. With ``limb``, of the layout's limb joints alone."""

    parts: tuple[Part, ...]
    limb: bool = False

    def layout_of(self, layout: Layout) -> Layout:
        """The skeleton of the network's graph."""
        return layout.limb if self.limb else layout

    def __call__(self, joints: Array, layout: Layout, *, follow: bool = False) -> Array:
        """Whatever depends on a missing (NaN) joint is zero. ``follow`` is ``SkeletonStream``'s."""
        poses = center_every_frame(joints, layout) if follow and _joints in self.parts else joints
        if self.limb:
            joints = take_joints(joints, layout.limb_joints)
            poses = take_joints(poses, layout.limb_joints) if _joints in self.parts else joints
        layout = self.layout_of(layout)
        parts = [part(poses if part is _joints else joints, layout) for part in self.parts]
        x = concat(parts, -1) if parts[1:] else parts[0]
        return where(isnan(x), 0.0, x)


_EVERY_PART = (_joints, _bones, _motion, _bone_motion)
STREAMS = {
    'joint': Stream((_joints,)),
    'bone': Stream((_bones,)),
    'limb': Stream((_motion, _bone_motion), limb=True),
    'joint_motion': Stream((_motion,)),
    'bone_motion': Stream((_bone_motion,)),
    'all': Stream(_EVERY_PART),
}
_BUILT_IN = tuple(STREAMS)
PAPER_STREAMS = _BUILT_IN[:5]


def get_stream(name: str, positions: bool | None = False) -> Stream:
    """``positions`` gives the limb stream its joints and bones, besides their motions."""
    if name not in tuple(STREAMS):
        raise InputError(
            f'stream is {name!r}; it must be one of {", ".join(map(repr, STREAMS))}, or be '
            'registered by a module that you name with --import (imports= in Python)'
        )
    return Stream(_EVERY_PART, limb=True) if positions and name == 'limb' else STREAMS[name]


def _on_tensors(function: Part, joints: Array, layout: Layout) -> Array:
    x = as_tensor(function(as_tensor(joints).clone(), layout))
    if x.ndim != joints.ndim or x.shape[:-1] != joints.shape[:-1]:
        raise InputError(
            f'the stream {function.__name__} turned {tuple(joints.shape)} into {tuple(x.shape)}; '
            'it may change only the number of channels'
        )
    return x.float().numpy() if isinstance(joints, np.ndarray) else x.float()


def register_stream(name: str, *, limb: bool = False) -> Callable[[Part], Part]:
    """Make ``function(joints, layout)`` a stream that configs can name.

    It maps a tensor of (..., frames, joints, channels) to one with any number of channels. Missing
    joints are NaN, and a NaN in the result becomes zero.

    Args:
        limb: Give it only the layout's limb joints.
    """
    if name in _BUILT_IN:
        raise InputError(f'{name!r} is a built-in stream; choose another name')

    def register(function: Part) -> Part:
        STREAMS[name] = Stream((partial(_on_tensors, function),), limb)
        return function

    return register
