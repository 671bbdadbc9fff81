"""The few operations that numpy and torch spell differently.

Preprocessing is written once on top of these. It runs on a numpy clip in a loader, and on a batch
of tensors in an exported graph, so it never branches on a value or on the number of frames.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

#: A numpy array or a torch tensor.
Array = Any


def _library(x: Array) -> Any:
    """Torch is imported late, so that a command's ``--help`` can name layouts and streams."""
    return np if isinstance(x, np.ndarray) else import_module('torch')


def as_tensor(x: Array) -> Array:
    return import_module('torch').tensor(np.ascontiguousarray(x)) if _library(x) is np else x


def where(condition: Array, x: Array | float, y: Array | float) -> Array:
    return _library(condition).where(condition, x, y)


def isnan(x: Array) -> Array:
    return _library(x).isnan(x)


def constant(values: np.ndarray, like: Array) -> Array:
    if isinstance(like, np.ndarray):
        return values
    return _library(like).tensor(values, device=like.device)


def cast(x: Array, like: Array) -> Array:
    return x.astype(like.dtype) if isinstance(x, np.ndarray) else x.to(like.dtype)


def zeros_like(x: Array) -> Array:
    return _library(x).zeros_like(x)


def concat(parts: Sequence[Array], axis: int) -> Array:
    library = _library(parts[0])
    return (np.concatenate if library is np else library.cat)(list(parts), axis)


def minimum(x: Array, y: Array) -> Array:
    return _library(x).minimum(x, y)


def at_least(x: Array, floor: float) -> Array:
    return np.maximum(x, floor) if isinstance(x, np.ndarray) else x.clamp(min=floor)


def take_joints(x: Array, joints: np.ndarray, axis: int = -2) -> Array:
    """(..., V, C) to (..., len(joints), C)."""
    if isinstance(x, np.ndarray):
        return x.take(joints, axis=axis)
    return x.index_select(axis, constant(joints, x))


def take_frames(x: Array, frames: Array) -> Array:
    """(..., M, T, V, C) to (..., M, K, V, C), for each clip's own (..., K) frames."""
    index = frames[..., None, :, None, None]
    if not isinstance(x, np.ndarray):
        return x.gather(-3, index.expand(*x.shape[:-3], -1, *x.shape[-2:]))
    return x.take(frames, axis=-3) if x.ndim == 4 else np.take_along_axis(x, index, axis=-3)


def sort(x: Array) -> Array:
    """Along the last axis."""
    return np.sort(x) if isinstance(x, np.ndarray) else x.topk(int(x.shape[-1]), largest=False)[0]


def take_last(x: Array, index: Array) -> Array:
    """(..., K) to (..., 1), at each row's own index, which is broadcast to that shape."""
    if isinstance(x, np.ndarray):
        return x.take(np.arange(0, x.size, x.shape[-1]).reshape(*x.shape[:-1], 1) + index)
    return x.gather(-1, index.expand(*x.shape[:-1], 1))


def joints_last(x: Array) -> Array:
    """(..., V, C) to (..., C, V), in which numpy's loops are long."""
    return (
        np.ascontiguousarray(x.swapaxes(-1, -2))
        if isinstance(x, np.ndarray)
        else x.transpose(-1, -2)
    )


def sum_channels(x: Array) -> Array:
    """Numpy is slow to reduce a short last axis."""
    if isinstance(x, np.ndarray):
        return sum((x[..., i] for i in range(1, x.shape[-1])), x[..., 0])
    return x.sum(-1)
