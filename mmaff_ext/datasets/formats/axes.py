"""Which axis of an array holds the bodies (M), frames (T), joints (V) and channels (C)."""

import numpy as np

from .checks import Fault
from .reading import Reading

#: Of two axes, one longer than this is that of frames, if the other is not.
_FEW = 8


def _doubt(array: np.ndarray, *orders: str) -> Fault:
    return Fault(
        f'has shape {array.shape}, which may be {" or ".join(orders)}; say which with --axes'
    )


def _step(array: np.ndarray) -> float:
    """How far joints are from those of the next index on the first of four axes."""
    array = np.nan_to_num(array[:40, :40, :, :2], posinf=0, neginf=0)
    steps = np.abs(array[1:] - array[:-1])[(array[1:] != 0) & (array[:-1] != 0)]
    return float(np.median(steps)) if steps.size else np.nan


def _bodies_or_frames_first(array: np.ndarray) -> str:
    first, second = array.shape[:2]
    if (
        first > 1
        and (np.abs(array[:100, :100]) > 0).any(axis=(0, 2, 3)).sum() == 1
        and second <= 100
    ):
        return 'TMVC'  # with empty slots
    if min(first, second) <= 1 or (first <= 2 and second > _FEW):
        return 'MTVC' if first <= second or not second else 'TMVC'
    along, across = _step(array), _step(array.swapaxes(0, 1))
    if along > 3 * across or across > 3 * along:  # a body moves less than bodies differ
        return 'MTVC' if along > across else 'TMVC'
    if first < second or second <= _FEW < first:
        return 'MTVC' if first < second else 'TMVC'
    raise _doubt(array, 'MTVC', 'TMVC')


def _likeness(shapes: np.ndarray) -> float:
    """Of (A, V, B) mean poses: how alike the first two along A are, as two bodies' heights are."""
    a, b = shapes[:2] - shapes[:2].mean(axis=1, keepdims=True)
    norms = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    return float(((a * b).sum(axis=0) / np.maximum(norms, 1e-30)).max())


def _is_channels_first(array: np.ndarray, channels: int) -> bool:
    """ST-GCN's (C, T, V, M) has the shape of two or three bodies in 2D."""
    first, last = array.shape[0], array.shape[3]
    if first not in (2, 3) or last > 3 or not array.any():
        return False
    values = np.nan_to_num(array, posinf=0, neginf=0)
    poses = values.sum(axis=1) / np.count_nonzero(values, axis=1).clip(min=1)
    if not poses[..., 1:].any():
        return True
    if not poses[-1].any():
        return False
    # A joint that is missing is so in every channel.
    lost = values[:2, :, :, :2] == 0
    fits_first, fits_last = (lost[0] == lost[1]).all(), (lost[..., 0] == lost[..., 1]).all()
    if fits_last and not fits_first:
        return False
    # A joint that one body lacks would make that body's channels look alike.
    complete = poses[:2, :, :2].all(axis=(0, 2))
    poses = poses[:, complete] if complete.sum() > 2 else poses
    bodies_first, bodies_last = _likeness(poses), _likeness(poses.transpose(2, 1, 0))
    if max(bodies_first, bodies_last) > 0.8 and abs(bodies_first - bodies_last) > 0.2:
        return bodies_last > bodies_first
    if fits_first and not fits_last:
        return True
    if last == 3:
        return False
    if first == 3 or max(bodies_first, bodies_last) > 0.8:
        if first == channels == 3:
            return True
        raise _doubt(array, 'MTVC', 'CTVM')
    return False


def _order(array: np.ndarray, joints: int, channels: int) -> str | None:
    if array.ndim == 4 and array.shape[2] == joints:
        if _is_channels_first(array, channels):
            return 'CTVM'
        return _bodies_or_frames_first(array) if array.shape[3] in (2, 3, 4) else None
    fits = [
        order
        for order in ('TVC', 'CTV', 'VCT', 'TCV')
        if array.ndim == 3
        and array.shape[order.index('V')] == joints
        and array.shape[order.index('C')] in (2, 3, 4)
    ]
    if fits[1:] and fits[0] != 'TVC':
        raise _doubt(array, *fits)
    return fits[0] if fits else None


def in_order(array: np.ndarray, reading: Reading) -> np.ndarray:
    """As (M, T, V, C)."""
    layout, order = reading.layout, reading.axes
    if order is None and layout is not None:
        if array.shape[1:] == (len(layout) * len(layout.channels),):
            array = array.reshape(len(array), len(layout), len(layout.channels))
        order = _order(array, len(layout), len(layout.channels))
    if order is None and array.ndim in (3, 4) and array.shape[-1] in (2, 3, 4):
        order = 'MTVC'[-array.ndim :]  # its number of joints is refused later
    if order is None or len(order) != array.ndim or array.shape[order.index('C')] not in (2, 3, 4):
        expected = reading.axes or '(frames, joints, channels), perhaps with bodies first'
        raise Fault(f'has shape {array.shape}, not {expected}; name its axes with --axes')
    if 'M' not in order:
        array, order = array[None], f'M{order}'
    return array.transpose([order.index(axis) for axis in 'MTVC'])
