"""Joints that a recorder wrote but did not see, on (..., M, T, V, C) arrays or tensors."""

import math

import numpy as np

from .arrays import Array, concat, constant, joints_last, sort, take_joints, take_last, where
from .layout import Layout

MAX_COORDINATE = 1e8
#: A joint this many times as far from the body's middle as most limb joints is no part of it. A
#: stretched body's furthest is at about 3.
_SPIKE, _LOST = 6, 2.5
#: It sorts behind every coordinate, and its square is still a float32.
_BEYOND = 1e18
#: With fewer limb joints in a frame, its size is not known.
_ENOUGH_JOINTS = 6


def _spikes(points: Array, seen: Array, zero: Array, layout: Layout) -> Array:
    """Of (..., D, V) points. The origin is a spike sooner, being where lost joints are put."""
    seen = take_joints(seen, layout.limb_joints, -1)[..., None, :]
    count = where(seen, 1, 0).sum(-1)[..., None]

    def quantile(values: Array, quarters: int) -> Array:
        rows = sort(where(seen, take_joints(values, layout.limb_joints, -1), _BEYOND))
        return take_last(rows, count * quarters // 4)

    offsets = points - quantile(points, 2)
    squares = (offsets * offsets).sum(-2)[..., None, :]
    size = quantile(squares, 3)
    far = (squares > _SPIKE**2 * size) | (zero[..., None, :] & (squares > _LOST**2 * size))
    return (far & (size > 0) & (count >= _ENOUGH_JOINTS))[..., 0, :]


def drop_glitches(x: Array, layout: Layout) -> Array:
    """Make sentinels and spikes missing (NaN), and hold confidences to 1. Empty frames stay."""
    points = joints_last(x[..., : layout.dims])
    first, size = points[..., 0, :], abs(points).sum(-2)
    same, zero, placed = (points == points[..., :1, :]).all(-2), size == 0, size > 0
    # A joint that is always at the origin is the origin.
    lost = zero & placed.any(-2)[..., None, :] & constant(~layout.anchors, x)
    glitch = lost | (same & (first < 0)) | (size > MAX_COORDINATE)
    seen = placed & ~glitch
    if layout.has_confidence:
        seen = seen & (x[..., -1] > 0)
        x = concat([x[..., :-1], where(x[..., -1:] > 1, 1.0, x[..., -1:])], -1)
    glitch = glitch | _spikes(where(glitch[..., None, :], 0.0, points), seen, zero, layout)
    glitch = glitch & placed.any(-1)[..., None]
    if isinstance(x, np.ndarray) and not glitch.any():
        return x
    return where(glitch[..., None], math.nan, x)
