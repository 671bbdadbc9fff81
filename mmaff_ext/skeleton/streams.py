"""The input streams, computed from joint positions of shape (..., frames, joints, channels)."""

import numpy as np

from .layout import Layout

STREAMS = ('joint', 'bone', 'limb', 'joint_motion', 'bone_motion')


def _bones(joints: np.ndarray, layout: Layout) -> np.ndarray:
    return joints - joints.take(layout.parents, axis=-2)


def _motion(x: np.ndarray) -> np.ndarray:
    return np.diff(x, axis=-3, append=x[..., -1:, :, :])


def to_stream(joints: np.ndarray, stream: str, layout: Layout) -> np.ndarray:
    """Compute one of ``STREAMS``. The limb stream has fewer joints and twice the channels."""
    if stream == 'limb':
        limbs = joints.take(layout.limb_joints, axis=-2)
        assert layout.limb is not None
        return _motion(np.concatenate([limbs, _bones(limbs, layout.limb)], axis=-1))
    x = _bones(joints, layout) if stream.startswith('bone') else joints
    return _motion(x) if stream.endswith('motion') else x
