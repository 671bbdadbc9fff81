"""The input streams, computed from joint positions of shape (..., frames, joints, channels)."""

from .arrays import Array, concat, constant, isnan, take_joints, where
from .layout import Layout

STREAMS = ('joint', 'bone', 'limb', 'joint_motion', 'bone_motion')


def _minus(x: Array, y: Array, layout: Layout) -> Array:
    """The difference of coordinates, and the mean of confidences."""
    if not layout.has_confidence:
        return x - y
    return where(constant(layout.coordinates > 0, x), x - y, (x + y) / 2)


def _bones(joints: Array, layout: Layout) -> Array:
    return _minus(joints, take_joints(joints, layout.parents), layout)


def _motion(x: Array, layout: Layout) -> Array:
    return _minus(concat([x[..., 1:, :, :], x[..., -1:, :, :]], -3), x, layout)


def to_stream(joints: Array, stream: str, layout: Layout) -> Array:
    """Compute one of ``STREAMS``. Whatever depends on a missing (NaN) joint is zero.

    The limb stream has the joints of ``layout.limb``, and twice the channels.
    """
    if stream == 'limb':
        limb, x = layout.limb, take_joints(joints, layout.limb_joints)
        x = concat([_motion(x, limb), _motion(_bones(x, limb), limb)], -1)
    else:
        x = _bones(joints, layout) if stream.startswith('bone') else joints
        x = _motion(x, layout) if stream.endswith('motion') else x
    return where(isnan(x), 0.0, x)
