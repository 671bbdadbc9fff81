"""A config's test pipeline as one function, for prediction, streaming and export."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, check_choice
from ..skeleton.arrays import Array
from .transforms import CenterSkeleton, CropResizeFrames, PadBodies, ScaleSkeleton, SkeletonStream

_STEPS = {
    step.__name__: step
    for step in (CenterSkeleton, ScaleSkeleton, CropResizeFrames, SkeletonStream, PadBodies)
}


class Preprocess:
    """Raw (..., M, T, V, C) joints to the network's (..., num_person, num_frames, V', C').

    It takes a numpy array or a tensor. On tensors it can be traced for any batch size and number
    of frames. Missing joints are NaN, and frames with no body (all zero or NaN) are left out, so
    clips of different lengths can be padded into a batch.

    Args:
        pipeline: A config's list of test transforms. Only this package's are built.
    """

    def __init__(self, pipeline: Sequence[Mapping[str, Any]]) -> None:
        self.steps = []
        for step in pipeline:
            options = {key: value for key, value in step.items() if key not in ('type', '_scope_')}
            if step['type'] != 'PackActionInputs':
                check_choice('a step of the test pipeline', step['type'], _STEPS)
                self.steps.append(_STEPS[step['type']](**options))
        if any(step.random for step in self.steps):
            raise InputError('the test pipeline has a random crop')
        stream = self._step(SkeletonStream)
        self.layout, self.stream = stream.layout, stream.stream
        self.num_frames: int = self._step(CropResizeFrames).num_frames
        self.num_person: int = self._step(PadBodies).num_person

    def _step(self, kind: type) -> Any:
        for step in self.steps:
            if isinstance(step, kind):
                return step
        raise InputError(f'the test pipeline has no {kind.__name__}')

    def __call__(self, keypoint: Array) -> Array:
        if isinstance(keypoint, np.ndarray):
            keypoint = keypoint.astype(np.float32, copy=False)
        for step in self.steps:
            step.check(keypoint.shape[-4:])
            keypoint = step.apply(keypoint)
        return keypoint
