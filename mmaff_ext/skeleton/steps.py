"""The deterministic steps from raw joints to a stream, on (..., M, T, V, C) arrays or tensors.

A missing joint is NaN from the first step until the stream, so nothing is computed from it.
No step changes its input.
"""

import math

import numpy as np

from .arrays import (
    Array,
    at_least,
    cast,
    concat,
    constant,
    isnan,
    minimum,
    sum_channels,
    take_frames,
    take_joints,
    where,
    zeros_like,
)
from .layout import Layout


def is_present(x: Array) -> Array:
    """(..., V, C) to (...): whether the body has a value that is neither zero nor NaN."""
    return (abs(x) > 0).reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1]).any(-1)


def mark_missing(x: Array, layout: Layout) -> Array:
    """NaN in all channels of a joint with any NaN, with no confidence, or at pixel (0, 0)."""
    missing = isnan(sum_channels(x))
    if layout.has_confidence:
        missing = missing | (x[..., -1] <= 0)
    if layout.dims == 2:
        corner = (x[..., 0] == 0) & (x[..., 1] == 0)
        if layout.has_confidence:  # unless the body has been centred on that joint
            around = ((x[..., 0] < 0) & (x[..., 0] != x[..., 1])).any(-1)[..., None]
            corner = corner & ~(around & constant(layout.anchors, x))
        missing = missing | corner
    return where(missing[..., None], math.nan, x)


def center_on_first_frame(x: Array, layout: Layout) -> Array:
    """The paper's centring: subtract the first actor's centre, in the first frame that has it.

    A body's absent frames are zero.
    """
    if layout.channels != 'xyz':
        x = mark_missing(x, layout)
    present = is_present(x)
    centers = take_joints(x, layout.center_joints).mean(-2)
    usable = present & ~isnan(centers.sum(-1))
    first = usable & (
        where(usable, 1, 0).reshape(*x.shape[:-4], -1).cumsum(-1).reshape(usable.shape) == 1
    )
    origin = where(first[..., None], centers, 0.0).sum((-3, -2))
    origin = origin[..., None, None, None, :] * constant(layout.coordinates, x)
    return where(present[..., None, None], x - origin, 0.0)


def scale_to_bones(x: Array, layout: Layout) -> Array:
    """Make the clip's mean bone length 1, whatever its units. A body's absent frames are NaN."""
    x = mark_missing(where(is_present(x)[..., None, None], x, math.nan), layout)
    coordinates = constant(layout.coordinates, x)
    if layout.channels == 'xyz':
        # Depth sensors put a lost joint at the origin. One that is always there is the origin.
        size = abs(x).sum(-1)
        lost = (size == 0) & (size > 0).any(-2)[..., None, :]
        x = where(lost[..., None], math.nan, x)
    bones = (x - take_joints(x, layout.parents)) * coordinates
    lengths = (bones * bones).sum(-1) ** 0.5
    seen = lengths > 0
    total = where(seen, lengths, 0.0).sum((-3, -2, -1))[..., None, None, None, None]
    count = cast(seen, x).sum((-3, -2, -1))[..., None, None, None, None]
    factor = at_least(count, 1) / where(total > 0, total, 1.0)
    return x * (factor * coordinates + (1 - coordinates))


def center_every_frame(x: Array, layout: Layout) -> Array:
    """Subtract each frame's origin: the first actor's centre or, without it, the joints' mean."""
    priority = np.full((x.shape[-4], 1, len(layout), 1), 1e-8, np.float32)
    priority[0, :, layout.center_joints] = 1
    missing = isnan(x)
    weights = cast(~missing, x) * constant(priority, x)
    total = at_least(weights.sum(-2).sum(-3), 1e-9)
    origin = (where(missing, 0.0, x) * weights).sum(-2).sum(-3) / total
    return x - origin[..., None, :, None, :] * constant(layout.coordinates, x)


def count_frames(x: Array) -> Array:
    """(..., T): how many frames with a body there are, up to and including each frame."""
    return where(is_present(x).any(-2), 1, 0).cumsum(-1)


def even_windows(frames: Array, ratio: float, count: int) -> list[tuple[Array, Array]]:
    """The start and length of ``count`` windows, each the share ``ratio`` of that many frames.

    One is central. Several are spread evenly from the first frame to the last.
    """
    margin = frames * round((1 - ratio) * 10**6) // (2 * 10**6)
    starts = [2 * margin * i // (count - 1) for i in range(count)] if count > 1 else [margin]
    return [(start, frames - 2 * margin) for start in starts]


def resample(x: Array, counts: Array, start: Array, length: Array, num_frames: int) -> Array:
    """Interpolate a window linearly to ``num_frames``, with half-pixel centres and clamped edges.

    The window is among the frames that have a body, so empty frames and padding change nothing.
    Next to a missing joint, the other neighbour is taken.

    Args:
        counts: ``count_frames(x)``.
        start, length: The window, each of shape (..., 1).
    """
    unit = 2 * num_frames  # positions are whole numbers of this fraction of a frame
    positions = at_least(constant(np.arange(1, unit, 2), x) * length - num_frames, 0)
    earlier = positions // unit
    share = (cast(positions - earlier * unit, x) / unit)[..., None, :, None, None]
    ranks = start + concat([earlier, minimum(earlier + 1, at_least(length - 1, 0))], -1)
    frames = (counts[..., None, :] <= ranks[..., None]).sum(-1)
    frames = where(counts[..., -1:] > 0, frames, 0)  # a clip with no body at all
    before = take_frames(x, frames[..., :num_frames])
    after = take_frames(x, frames[..., num_frames:])
    between = before + (after - before) * share
    return where(isnan(before), after, where(isnan(after), before, between))


def pad_bodies(x: Array, slots: int, *, copy: bool) -> Array:
    """Add zero bodies up to ``slots``. With ``copy``, an empty slot repeats the first actor."""
    first = x[..., :1, :, :, :]
    x = concat([x, *[zeros_like(first)] * (slots - x.shape[-4])], -4)
    return where(is_present(x).any(-1)[..., None, None, None], x, first) if copy else x
