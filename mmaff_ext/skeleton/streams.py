"""The input streams, computed from joint positions of shape (..., frames, joints, channels)."""

from .arrays import Array, concat, constant, isnan, take_joints, where
from .layout import Layout
from .steps import center_every_frame

PAPER_STREAMS = ('joint', 'bone', 'limb', 'joint_motion', 'bone_motion')
STREAMS = (*PAPER_STREAMS, 'all')
_PARTS = ('joint', 'bone', 'joint_motion', 'bone_motion')


def _minus(x: Array, y: Array, layout: Layout) -> Array:
    """The difference of coordinates, and the mean of confidences."""
    if not layout.has_confidence:
        return x - y
    return where(constant(layout.coordinates > 0, x), x - y, (x + y) / 2)


def _bones(joints: Array, layout: Layout) -> Array:
    return _minus(joints, take_joints(joints, layout.parents), layout)


def _motion(x: Array, layout: Layout) -> Array:
    return _minus(concat([x[..., 1:, :, :], x[..., -1:, :, :]], -3), x, layout)


def parts_of(stream: str, positions: bool | None = False) -> tuple[str, ...]:
    """What stands side by side in a stream's channels."""
    if stream == 'all' or (stream == 'limb' and positions):
        return _PARTS
    return _PARTS[2:] if stream == 'limb' else (stream,)


def to_stream(
    joints: Array, stream: str, layout: Layout, *, follow: bool = False, positions: bool = False
) -> Array:
    """Compute one of ``STREAMS``. Whatever depends on a missing (NaN) joint is zero.

    The limb stream has the joints of ``layout.limb``. The options are ``SkeletonStream``'s.
    """
    names = parts_of(stream, positions)
    poses = center_every_frame(joints, layout) if follow and 'joint' in names else joints
    if stream == 'limb':
        joints = take_joints(joints, layout.limb_joints)
        poses = take_joints(poses, layout.limb_joints) if positions else joints
        layout = layout.limb
    parts = []
    for name in names:
        x = poses if name == 'joint' else joints
        x = _bones(x, layout) if name.startswith('bone') else x
        parts.append(_motion(x, layout) if name.endswith('motion') else x)
    x = concat(parts, -1) if parts[1:] else parts[0]
    return where(isnan(x), 0.0, x)
