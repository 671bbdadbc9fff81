"""A small synthetic set of recognisable motions, in NTU's file format."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import InputError
from ..files import write_text
from ..skeleton import get_layout
from .formats.skeleton_file import format_clip
from .ntu import ClipName

_LAYOUT = get_layout('ntu25')
#: From its parent to each joint of a standing body, in metres; y is up, and x is for the left side.
_REST_BONES = {
    'spine_base': (0, -0.28, 0),
    'spine_mid': (0, -0.22, 0),
    'spine_shoulder': (0, 0, 0),
    'neck': (0, 0.07, 0),
    'head': (0, 0.14, 0),
    'shoulder': (-0.18, -0.03, 0),
    'elbow': (-0.04, -0.27, 0),
    'wrist': (0, -0.24, 0),
    'hand': (0, -0.07, 0),
    'thumb': (0.03, -0.02, -0.02),
    'hand_tip': (-0.03, -0.05, 0.02),
    'hip': (-0.08, 0, 0),
    'knee': (-0.02, -0.40, 0),
    'ankle': (0, -0.38, 0),
    'foot': (0, -0.05, -0.11),
}
#: Per motion, the number of bodies and the widest swing (radians about x, y, z) at some joints.
MOTIONS: dict[str, tuple[int, dict[str, tuple[float, float, float]]]] = {
    'wave': (1, {'right_shoulder': (0, 0, 1.7), 'right_elbow': (0, 0, 1.2)}),
    'kick': (1, {'left_hip': (1.4, 0, 0), 'left_knee': (-0.3, 0, 0)}),
    'squat': (
        1,
        {
            'left_hip': (1.3, 0, 0),
            'right_hip': (1.3, 0, 0),
            'left_knee': (-2, 0, 0),
            'right_knee': (-2, 0, 0),
        },
    ),
    'jumping jack': (
        1,
        {
            'left_shoulder': (0, 0, -2.5),
            'right_shoulder': (0, 0, 2.5),
            'left_hip': (0, 0, -0.5),
            'right_hip': (0, 0, 0.5),
        },
    ),
    'handshake': (2, {'right_shoulder': (0.9, 0, 0), 'right_elbow': (0.6, 0, 0)}),
    'high ten': (2, {'left_shoulder': (2.4, 0, 0), 'right_shoulder': (2.4, 0, 0)}),
}
PERFORMERS = range(1, 15)  # NTU's cross-subject rule trains on eight of them


def _pose(swings: dict[str, tuple[float, float, float]], amount: np.ndarray) -> np.ndarray:
    """Forward kinematics: (T, 25, 3) with the feet on the floor, for a swing ``amount`` a frame."""

    def place(joint: str | None) -> tuple[np.ndarray, Rotation]:
        if joint is None:
            return np.zeros((len(amount), 3)), Rotation.identity(len(amount))
        origin, turn = place(_LAYOUT.joints[joint])
        bone = np.array(_REST_BONES[joint.removeprefix('left_').removeprefix('right_')], float)
        bone[0] *= -1 if joint.startswith('right_') else 1
        swing = Rotation.from_rotvec(np.outer(amount, swings.get(joint, (0, 0, 0))))
        return origin + turn.apply(bone), turn * swing

    joints = np.stack([place(joint)[0] for joint in _LAYOUT.joints], axis=1)
    joints[..., 1] -= joints[..., 1].min(axis=1, keepdims=True)
    return joints


def make_clip(motion: str, rng: np.random.Generator) -> np.ndarray:
    """(M, T, 25, 3), with its own length, pace, body size, place, heading and sensor noise."""
    count, swings = MOTIONS[motion]
    phase = np.linspace(0, 2 * np.pi * rng.uniform(2, 3), rng.integers(60, 100))
    bodies = []
    for side in (0,) if count == 1 else (-1, 1):  # two people face each other
        amount = rng.uniform(0.8, 1.1) * (1 - np.cos(phase + rng.uniform(0, 1))) / 2
        heading = Rotation.from_rotvec([0, side * np.pi / 2 + rng.uniform(-0.3, 0.3), 0])
        joints = _pose(swings, amount) @ heading.as_matrix().T * rng.uniform(0.9, 1.1)
        bodies.append(joints + np.array([side * 0.5, 0, 0]))
    clip = np.stack(bodies) + rng.uniform([-0.5, -1, 2.5], [0.5, -0.8, 3.5])
    return clip + rng.normal(0, 0.003, clip.shape)


def write_synthetic_set(folder: Path) -> None:
    """Write one ``.skeleton`` file for each motion and performer, the same ones every time."""
    rng = np.random.default_rng(0)
    for performer in PERFORMERS:
        for action, motion in enumerate(MOTIONS, start=1):
            name = ClipName(1, 1, performer, 1, action)
            path, text = folder / f'{name}.skeleton', format_clip(make_clip(motion, rng))
            if not path.exists():
                write_text(path, text)
            elif path.read_bytes().split() != text.encode().split():
                raise InputError(f'{path}: is not a synthetic clip; choose another --work-dir')
