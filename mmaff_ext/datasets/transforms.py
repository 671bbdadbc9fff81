"""From a clip's raw ``keypoint`` array, (M, T, V, C), to the network's input.

Each transform returns a new dict and a new float32 array; its input is never changed. Where it is
not ``random``, it also takes tensors, and leading batch axes. As in MMAction2, a clip's
``num_clips`` views stand one after another along its frames, until ``PadBodies`` parts them.
"""

import math
from abc import abstractmethod

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.spatial.transform import Rotation
from torch import Tensor

from ..errors import InputError, check_choice
from ..skeleton import LayoutSpec, get_layout, get_stream, steps
from ..skeleton.arrays import Array, concat
from ..skeleton.glitches import drop_glitches
from .annotation_file import joints_of
from .formats.tracks import to_clip, to_tracks

SECOND_SLOT_FILLS = ('zeros', 'copy')


def _views(results: dict) -> list[Array]:
    keypoint, count = results['keypoint'], results.get('num_clips', 1)
    if not isinstance(keypoint, Tensor):
        keypoint = np.asarray(keypoint, np.float32)
    if keypoint.ndim < 4 or 0 in keypoint.shape:
        raise InputError(
            f'keypoint must be (bodies, frames, joints, channels), not {keypoint.shape}'
        )
    if count == 1:
        return [keypoint]
    if 'frame_inds' in results and len(results['frame_inds']) != keypoint.shape[-3]:
        raise InputError('with num_clips, PoseDecode must come right after the frames are sampled')
    length = keypoint.shape[-3] // count
    return [keypoint[..., i * length : (i + 1) * length, :, :] for i in range(count)]


class KeypointTransform(BaseTransform):
    """A function of each view of the ``keypoint`` array alone."""

    random = False

    def transform(self, results: dict) -> dict:
        views = _views(results)
        self.check(tuple(views[0].shape[-4:]))
        return {**results, 'keypoint': self.join([self.apply(view) for view in views])}

    def join(self, views: list[Array]) -> Array:
        return concat(views, -3) if views[1:] else views[0]

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise unless a clip of shape (M, T, V, C) fits."""

    @abstractmethod
    def apply(self, keypoint: Array) -> Array: ...


class LayoutTransform(KeypointTransform):
    """A transform that knows what the joints and channels are."""

    def __init__(self, layout: LayoutSpec = 'ntu25') -> None:
        self.layout = get_layout(layout)

    def transform(self, results: dict) -> dict:
        if 'keypoint_score' in results:
            results = {**results, 'keypoint': joints_of(results, self.layout)}
            del results['keypoint_score']
        return super().transform(results)

    def check(self, shape: tuple[int, ...]) -> None:
        layout = self.layout
        if shape[2] != len(layout):
            raise InputError(
                f"has {shape[2]} joints, but the pipeline's layout {layout.name!r} "
                f'has {len(layout)}'
            )
        if shape[3] != len(layout.channels):
            raise InputError(
                f"has {shape[3]} channels, but the pipeline's layout {layout.name!r} "
                f'has {len(layout.channels)} ({layout.channels})'
            )


@TRANSFORMS.register_module()
class SelectBodies(LayoutTransform):
    """Of more than ``num_person`` bodies, keep those that ``mmaff predict`` would.

    In ``inference_skeleton``'s input a slot is no person, so there people are tracked first.
    """

    def __init__(self, num_person: int = 2, layout: LayoutSpec = 'ntu25') -> None:
        super().__init__(layout)
        self.num_person = num_person

    def transform(self, results: dict) -> dict:
        self.untracked = 'frame_dict' in results  # only that function has this key
        return super().transform(results)

    def apply(self, keypoint: Array) -> Array:
        bodies, frames = keypoint.shape[:2]
        if bodies <= (1 if self.untracked else self.num_person):
            return keypoint
        people = None if self.untracked else np.arange(bodies).repeat(frames).astype(str).tolist()
        rows = np.tile(np.arange(frames), bodies), people, keypoint.reshape(-1, *keypoint.shape[2:])
        return to_clip(to_tracks(*rows, self.layout, []).values(), self.layout, self.num_person, [])


@TRANSFORMS.register_module()
class CenterSkeleton(LayoutTransform):
    """Put the origin at the first actor's centre, in that actor's first frame.

    Spikes and sentinels become missing joints first, as in ``ScaleSkeleton``.
    """

    def apply(self, keypoint: Array) -> Array:
        return steps.center_on_first_frame(drop_glitches(keypoint, self.layout), self.layout)


@TRANSFORMS.register_module()
class ScaleSkeleton(LayoutTransform):
    """Divide coordinates by the clip's mean bone length, so that units and distance drop out."""

    def apply(self, keypoint: Array) -> Array:
        return steps.scale_to_bones(drop_glitches(keypoint, self.layout), self.layout)


@TRANSFORMS.register_module()
class CropResizeFrames(KeypointTransform):
    """Crop the frames that have a body, then resize to ``num_frames`` by linear interpolation.

    Args:
        num_frames: The length of the result.
        ratio: The share of frames to keep. One number crops the centre. A range draws a share and
            an offset, and keeps at least ``num_frames`` frames where the clip has them.
        num_clips: The number of views, for a test that averages their scores. With one ``ratio``,
            their crops are spread evenly from the first frame to the last.
    """

    def __init__(
        self, num_frames: int = 64, ratio: float | tuple[float, float] = 0.95, num_clips: int = 1
    ) -> None:
        shares = np.ravel(ratio).tolist()
        if len(shares) not in (1, 2) or not all(0 < share <= 1 for share in shares):
            raise InputError(f'ratio is {ratio}; it must be one or two numbers in (0, 1]')
        if not isinstance(num_frames, int) or not 1 <= num_frames <= 10_000:
            raise InputError(f'num_frames is {num_frames!r}; it must be from 1 to 10,000')
        if not isinstance(num_clips, int) or not 1 <= num_clips <= 32:
            raise InputError(f'num_clips is {num_clips!r}; it must be from 1 to 32')
        self.num_frames, self.num_clips = num_frames, num_clips
        self.ratio = shares
        self.random = len(shares) == 2

    def transform(self, results: dict) -> dict:
        results = super().transform(results)
        results.pop('frame_inds', None)  # they were those of other frames
        return {**results, 'num_clips': results.get('num_clips', 1) * self.num_clips}

    def _draw_window(self, frames: int) -> tuple[Array, Array]:
        length = min(max(int(frames * np.random.uniform(*self.ratio)), self.num_frames), frames)
        return np.array([np.random.randint(frames - length + 1)]), np.array([length])

    def apply(self, keypoint: Array) -> Array:
        counts = steps.count_frames(keypoint)
        if self.random:
            windows = [self._draw_window(int(counts[-1])) for _ in range(self.num_clips)]
        else:
            windows = steps.even_windows(counts[..., -1:], self.ratio[0], self.num_clips)
        return self.join([steps.resample(keypoint, counts, *w, self.num_frames) for w in windows])


@TRANSFORMS.register_module()
class RandomRotateSkeleton(LayoutTransform):
    """Turn the whole clip by Rz @ Ry @ Rx (Rz in 2D), each uniform within ``max_angle`` radians.

    In 3D, it is first turned by up to ``max_turn`` about the first actor's long axis. That is the
    vertical for an upright person, whichever way the coordinates point, so it moves the camera
    around them.
    """

    random = True

    def __init__(
        self, max_angle: float = 0.3, layout: LayoutSpec = 'ntu25', max_turn: float = 0.0
    ) -> None:
        super().__init__(layout)
        self.max_turn = max_turn if self.layout.dims == 3 else 0.0
        self.max_angle = max_angle
        self.planes = ((1, 2), (2, 0), (0, 1)) if self.layout.dims == 3 else ((0, 1),)
        self.identity = np.eye(len(self.layout.channels))

    def _draw_turn(self, body: np.ndarray) -> np.ndarray:
        seen = ~np.isnan(body)
        centers = np.nansum(body, 1, keepdims=True) / seen.sum(1, keepdims=True).clip(min=1)
        offsets = np.where(seen, body - centers, 0).reshape(-1, 3)
        axis = np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
        turn = self.identity.copy()
        angle = np.random.uniform(-self.max_turn, self.max_turn)
        turn[:3, :3] = Rotation.from_rotvec(axis * angle).as_matrix()
        return turn

    def apply(self, keypoint: Array) -> Array:
        rotation = self._draw_turn(keypoint[0, ..., :3]) if self.max_turn else self.identity
        angles = np.random.uniform(-self.max_angle, self.max_angle, len(self.planes))
        for (i, j), angle in zip(self.planes, angles.tolist(), strict=True):
            turn = self.identity.copy()
            turn[i, i] = turn[j, j] = math.cos(angle)
            turn[i, j], turn[j, i] = -math.sin(angle), math.sin(angle)
            rotation = turn @ rotation
        points = keypoint.reshape(-1, len(rotation))
        return (points @ rotation.T.astype(np.float32, order='C')).reshape(keypoint.shape)


@TRANSFORMS.register_module()
class RandomMirrorSkeleton(LayoutTransform):
    """With some probability, negate x and swap the layout's mirror pairs."""

    random = True

    def __init__(self, probability: float = 0.5, layout: LayoutSpec = 'ntu25') -> None:
        super().__init__(layout)
        self.probability = probability

    def apply(self, keypoint: Array) -> Array:
        if np.random.random() >= self.probability:
            return keypoint.copy()
        mirrored = keypoint.take(self.layout.mirrored, axis=2)
        mirrored[..., 0] *= -1
        return mirrored


@TRANSFORMS.register_module()
class KeepJoints(BaseTransform):
    """Keep ``keypoint`` as it is here under another key, for a ``TeacherHook``."""

    key = 'joints'

    def transform(self, results: dict) -> dict:
        return {**results, self.key: results['keypoint']}


@TRANSFORMS.register_module()
class SkeletonStream(LayoutTransform):
    """Turn joint positions into a stream. Whatever depends on a missing joint becomes zero.

    Args:
        stream: ``'joint'``, ``'bone'``, ``'limb'``, ``'joint_motion'``, ``'bone_motion'``, or
            ``'all'``: joints, bones and their motions side by side. Or one that
            ``register_stream`` has added.
        follow: Centre the joints in every frame, so that a walk of metres does not drown the pose.
            Bones do not depend on the origin, and motion keeps the path.
        positions: Give the limb stream its joints and bones, besides their motions.
    """

    def __init__(
        self,
        stream: str = 'joint',
        layout: LayoutSpec = 'ntu25',
        follow: bool = False,
        positions: bool = False,
    ) -> None:
        super().__init__(layout)
        self.stream, self.follow = stream, follow
        self.definition = get_stream(stream, positions)

    def apply(self, keypoint: Array) -> Array:
        return self.definition(keypoint, self.layout, follow=self.follow)


@TRANSFORMS.register_module()
class PadBodies(KeypointTransform):
    """Fill the body slots, giving the recognizer's (views, num_person, T, V, C).

    Args:
        num_person: The number of slots. A clip with more bodies is an error.
        fill: What a slot that is empty throughout holds: ``'zeros'``, or a ``'copy'`` of the first
            actor, as models trained on CTR-GCN's NTU-120 files expect.
    """

    def __init__(self, num_person: int = 2, fill: str = 'zeros') -> None:
        check_choice('fill', fill, SECOND_SLOT_FILLS)
        self.num_person = num_person
        self.fill = fill

    def join(self, views: list[Array]) -> Array:
        views = [view[..., None, :, :, :, :] for view in views]
        return concat(views, -5) if views[1:] else views[0]

    def check(self, shape: tuple[int, ...]) -> None:
        if shape[0] > self.num_person:
            raise InputError(
                f"has {shape[0]} bodies, but the pipeline's num_person is {self.num_person}"
            )

    def apply(self, keypoint: Array) -> Array:
        return steps.pad_bodies(keypoint, self.num_person, copy=self.fill == 'copy')
