"""A config's test pipeline as one function, for prediction, streaming, export and distillation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from mmaction.datasets import PackActionInputs
from mmaction.registry import TRANSFORMS

from ..errors import InputError
from ..registry import is_upstream, registered
from ..skeleton.arrays import Array
from .transforms import CropResizeFrames, PadBodies, SkeletonStream


def run_steps(steps: Iterable[Callable[[dict], dict]], keypoint: Array) -> Array:
    """What a loader's transforms make of raw (..., M, T, V, C) joints: (..., views, M, T, V, C)."""
    if isinstance(keypoint, np.ndarray):
        keypoint = keypoint.astype(np.float32)  # a copy, since upstream's steps work in place
    results = dict(keypoint=keypoint, total_frames=keypoint.shape[-3], start_index=0, frame_dir='')
    for step in steps:
        if not isinstance(step, PackActionInputs):
            results = step(results)
    return results['keypoint']


class Preprocess:
    """Raw (..., M, T, V, C) joints to the network's (..., num_person, num_frames, V', C').

    It takes a numpy array or a tensor. On tensors it can be traced for any batch size and number
    of frames. Missing joints are NaN, and frames with no body (all zero or NaN) are left out, so
    clips of different lengths can be padded into a batch. With several views, they have an axis
    before the bodies.

    Args:
        pipeline: A config's list of test transforms: this package's, or a user's that take tensors.
    """

    def __init__(self, pipeline: Sequence[Mapping[str, Any]]) -> None:
        self.steps = []
        for step in pipeline:
            kind = registered(TRANSFORMS, step['type'])
            if is_upstream(kind) and kind is not PackActionInputs:
                raise InputError(f'the step {step["type"]!r} of the test pipeline takes no tensors')
            self.steps.append(TRANSFORMS.build({**step, 'type': kind}))
        if any(getattr(step, 'random', False) for step in self.steps):
            raise InputError('the test pipeline has a random crop, or another random step')
        stream = self._step(SkeletonStream)
        self.layout, self.stream = stream.layout, stream.stream
        self.num_frames: int = self._step(CropResizeFrames).num_frames
        self.num_clips: int = self._step(CropResizeFrames).num_clips
        self.num_person: int = self._step(PadBodies).num_person

    def _step(self, kind: type) -> Any:
        for step in self.steps:
            if isinstance(step, kind):
                return step
        raise InputError(f'the test pipeline has no {kind.__name__}')

    def __call__(self, keypoint: Array) -> Array:
        views = run_steps(self.steps, keypoint)
        return views[..., 0, :, :, :, :] if self.num_clips == 1 else views
