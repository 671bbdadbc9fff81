"""Looking at a skeleton from the front and from the side."""

import numpy as np

from ..skeleton import Layout
from ..skeleton.steps import mark_missing


def _mean_of(points: np.ndarray, layout: Layout, *words: str) -> np.ndarray | None:
    joints = [i for i, name in enumerate(layout.joints) if any(w in name.lower() for w in words)]
    chosen = points[..., joints, :].reshape(-1, layout.dims)
    chosen = chosen[~np.isnan(chosen).any(axis=1)]
    return chosen.mean(axis=0) if len(chosen) else None


def upright(keypoint: np.ndarray, layout: Layout) -> np.ndarray:
    """(..., V, C) values as (..., V, 2 or 3) points: right, up and depth; NaN where unseen.

    Sources differ in which way is up, so it is the way from the feet to the head. For a layout
    that names neither, it is +y in 3D and -y in a picture.
    """
    points = keypoint[..., : layout.dims].astype(float)
    points[~(abs(keypoint) > 0).any(axis=(-2, -1))] = np.nan
    points[np.isnan(mark_missing(keypoint, layout)).any(axis=-1)] = np.nan
    head = _mean_of(points, layout, 'head', 'nose')
    feet = _mean_of(points, layout, 'ankle', 'foot')
    rise = np.array([0, 1, 0] if layout.dims == 3 else [0, -1])
    rise = rise if head is None or feet is None else head - feet
    if layout.dims == 3 and abs(rise[2]) > 2 * abs(rise[1]):
        points, rise = points[..., [0, 2, 1]], rise[[0, 2, 1]]
    points[..., 1] *= -1 if rise[1] < 0 else 1
    return points
