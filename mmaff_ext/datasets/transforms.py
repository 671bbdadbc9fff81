"""From a clip's raw ``keypoint`` array, (M, T, V, C), to the network's input.

Each transform returns a new dict and a new float32 array; its input is never changed.
"""

import math
from abc import abstractmethod

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..errors import InputError, check_choice
from ..skeleton import STREAMS, Layout, get_layout, to_stream

SECOND_SLOT_FILLS = ('zeros', 'copy')


class KeypointTransform(BaseTransform):
    """A function of the ``keypoint`` array alone."""

    def transform(self, results: dict) -> dict:
        keypoint = np.asarray(results['keypoint'], np.float32)
        if keypoint.ndim != 4 or not keypoint.size:
            raise InputError(
                f'keypoint must be (bodies, frames, joints, channels), not {keypoint.shape}'
            )
        return {**results, 'keypoint': self.apply(keypoint)}

    @abstractmethod
    def apply(self, keypoint: np.ndarray) -> np.ndarray: ...


def _check_joints(keypoint: np.ndarray, layout: Layout) -> None:
    if keypoint.shape[2] != len(layout):
        raise InputError(
            f"has {keypoint.shape[2]} joints, but the pipeline's layout {layout.name!r} "
            f'has {len(layout)}'
        )


@TRANSFORMS.register_module()
class CenterSkeleton(KeypointTransform):
    """Put the origin at the first actor's centre joint, in that actor's first frame.

    A body's absent frames stay zero.
    """

    def __init__(self, layout: str = 'ntu25') -> None:
        self.layout = get_layout(layout)
        self.center = self.layout.index(self.layout.center)

    def apply(self, keypoint: np.ndarray) -> np.ndarray:
        _check_joints(keypoint, self.layout)
        present = keypoint.any(axis=(2, 3))
        actor, frame = np.unravel_index(present.argmax(), present.shape)
        centered = keypoint - np.tile(keypoint[actor, frame, self.center], (len(self.layout), 1))
        centered[~present] = 0
        return centered


@TRANSFORMS.register_module()
class CropResizeFrames(KeypointTransform):
    """Crop in time, then resize to ``num_frames`` by linear interpolation.

    Args:
        num_frames: The length of the result.
        ratio: The share of frames to keep. One number crops the centre. A range draws a share and
            an offset, and keeps at least ``num_frames`` frames where the clip has them.
    """

    def __init__(self, num_frames: int = 64, ratio: float | tuple[float, float] = 0.95) -> None:
        shares = np.ravel(ratio).tolist()
        if len(shares) not in (1, 2) or not all(0 < share <= 1 for share in shares):
            raise InputError(f'ratio is {ratio}; it must be one or two numbers in (0, 1]')
        self.num_frames = num_frames
        self.ratio = shares

    def _window(self, frames: int) -> tuple[int, int]:
        if len(self.ratio) == 1:
            margin = int((1 - self.ratio[0]) * frames / 2)
            return margin, frames - 2 * margin
        length = min(max(int(frames * np.random.uniform(*self.ratio)), self.num_frames), frames)
        return np.random.randint(frames - length + 1), length

    def apply(self, keypoint: np.ndarray) -> np.ndarray:
        start, length = self._window(keypoint.shape[1])
        centers = (np.arange(self.num_frames) + 0.5) * (length / self.num_frames) - 0.5
        centers = centers.clip(0, length - 1)
        earlier = centers.astype(int)
        before = keypoint.take(start + earlier, axis=1)
        after = keypoint.take(start + np.minimum(earlier + 1, length - 1), axis=1)
        return before + (after - before) * (centers - earlier).astype(np.float32)[:, None, None]


@TRANSFORMS.register_module()
class RandomRotateSkeleton(KeypointTransform):
    """Turn the whole clip by Rz @ Ry @ Rx, each angle uniform within ``max_angle`` radians."""

    def __init__(self, max_angle: float = 0.3) -> None:
        self.max_angle = max_angle

    def apply(self, keypoint: np.ndarray) -> np.ndarray:
        if keypoint.shape[3] != 3:
            raise InputError(f'has {keypoint.shape[3]} channels, but rotation needs x, y and z')
        rotation = np.eye(3)
        for axis, angle in enumerate(np.random.uniform(-self.max_angle, self.max_angle, 3)):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            turn = np.eye(3)
            turn[i, i] = turn[j, j] = math.cos(angle)
            turn[i, j], turn[j, i] = -math.sin(angle), math.sin(angle)
            rotation = turn @ rotation
        return (keypoint.reshape(-1, 3) @ rotation.T.astype(np.float32)).reshape(keypoint.shape)


@TRANSFORMS.register_module()
class SkeletonStream(KeypointTransform):
    """Turn joint positions into the joint, bone, limb, joint_motion or bone_motion stream."""

    def __init__(self, stream: str = 'joint', layout: str = 'ntu25') -> None:
        check_choice('stream', stream, STREAMS)
        self.stream = stream
        self.layout = get_layout(layout)

    def apply(self, keypoint: np.ndarray) -> np.ndarray:
        _check_joints(keypoint, self.layout)
        return to_stream(keypoint, self.stream, self.layout)


@TRANSFORMS.register_module()
class PadBodies(KeypointTransform):
    """Fill the body slots, giving the recognizer's (1, num_person, T, V, C).

    Args:
        num_person: The number of slots. A clip with more bodies is an error.
        fill: What a slot that is empty throughout holds: ``'zeros'``, or a ``'copy'`` of the first
            actor, as models trained on CTR-GCN's NTU-120 files expect.
    """

    def __init__(self, num_person: int = 2, fill: str = 'zeros') -> None:
        check_choice('fill', fill, SECOND_SLOT_FILLS)
        self.num_person = num_person
        self.fill = fill

    def apply(self, keypoint: np.ndarray) -> np.ndarray:
        if len(keypoint) > self.num_person:
            raise InputError(
                f"has {len(keypoint)} bodies, but the pipeline's num_person is {self.num_person}"
            )
        slots = np.zeros((self.num_person, *keypoint.shape[1:]), np.float32)
        slots[: len(keypoint)] = keypoint
        if self.fill == 'copy':
            slots[~slots.any(axis=(1, 2, 3))] = slots[0]
        return slots[None]
