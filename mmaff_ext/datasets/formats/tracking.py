"""Following people from frame to frame where a file gives them no IDs."""

from itertools import pairwise

import numpy as np

from ...skeleton import Layout
from ...skeleton.steps import mark_missing
from .checks import MAX_BODIES, MAX_TRACKS, check_limit

#: Frames that a person may be missing for.
_PATIENCE = 15
#: The most that joints move between two sightings, in the body's radius; both are mean squares.
_REACH = 1.5
#: A track this unsure beside the surest one is a ghost.
_GHOST_CONFIDENCE = 0.7


def follow(frames: np.ndarray, joints: np.ndarray, layout: Layout) -> np.ndarray:
    """A track's number for each of the rows, which are in the order of their frames."""
    starts = np.flatnonzero(np.diff(frames, prepend=frames[0] - 1, append=frames[-1] + 1))
    check_limit(int(np.diff(starts).max()), MAX_BODIES, 'bodies at once')
    if len(starts) > len(frames):
        return np.zeros(len(frames), int)
    from scipy.optimize import linear_sum_assignment

    points = np.ascontiguousarray(mark_missing(joints, layout)[..., : layout.dims].mT, float)
    seen = ~np.isnan(points)
    points, counts = np.where(seen, points, 0), seen[:, 0].sum(axis=1)
    squares = (points * points).sum(axis=1)
    spreads = squares.sum(axis=1) / counts - (points.sum(axis=2) ** 2).sum(axis=1) / counts**2
    reaches = (_REACH**2 * spreads).tolist()
    # One product of these gives the squared distances over the joints that two bodies both have.
    masks, flat = seen[:, 0].astype(float), points.reshape(len(points), -1)
    left, right = np.hstack([squares, masks, -2 * flat]), np.hstack([masks, squares, flat])

    def match(start: int, end: int, rows: list[int]) -> dict[int, int]:
        """For those of a frame's rows that go on from one of the earlier ``rows``, which one."""
        shared = masks[start:end] @ masks.take(rows, 0).T
        costs = (left[start:end] @ right.take(rows, 0).T + 1e-9) / (shared + 1e-39)
        # Past every reach, a match costs what a new track does.
        reach = max(*reaches[start:end], *map(reaches.__getitem__, rows), 0)
        new, old = linear_sum_assignment(np.sqrt(np.minimum(np.abs(costs), reach)))
        return {
            start + i: rows[j]
            for i, j in zip(new.tolist(), old.tolist(), strict=True)
            if costs.item(i, j) < max(reaches[start + i], reaches[rows[j]])
        }

    # Whether a row is within reach of the one before, which is all that a lone body needs.
    gaps = (left[1:] * right[:-1]).sum(axis=1) + 1e-9
    near = (gaps < (masks[1:] * masks[:-1]).sum(axis=1) * reaches[1:]).tolist()
    tracks = [0] * len(frames)
    last: dict[int, int] = {}  # for the last row of each open track, when that was
    count = 0
    for now, (start, end) in enumerate(pairwise(starts.tolist())):
        rows = [row for row, then in last.items() if now - then <= _PATIENCE]
        if end - start == 1 and rows == [start - 1] and near[start - 1]:
            matches = {start: start - 1}
        else:
            matches = match(start, end, rows) if rows else {}
        last = {row: last[row] for row in rows if row not in matches.values()}
        for row in range(start, end):
            tracks[row] = tracks[matches[row]] if row in matches else count
            count += row not in matches
            last[row] = now
    check_limit(count, MAX_TRACKS, 'tracks')
    return np.array(tracks)


def ghosts(
    tracks: np.ndarray, frames: np.ndarray, joints: np.ndarray, layout: Layout, longest_ghost: float
) -> np.ndarray:
    """Which tracks are brief or unsure, while a better one is in view."""
    lengths = np.bincount(tracks)
    sureness = ~np.isnan(mark_missing(joints, layout)[..., 0])
    if layout.channels == 'xyc':  # a 3D pose's confidences are not a detector's
        sureness = np.where(sureness, joints[..., -1], 0)
    sureness = np.bincount(tracks, sureness.mean(axis=1)) / lengths
    brief = (lengths <= min(max(0.1 * lengths.max(), 3), longest_ghost)) & (
        3 * lengths < lengths.max()
    )
    best = sureness[~brief].max()
    poor = brief | (sureness < min(_GHOST_CONFIDENCE * best, max(0.5, 0.4 * best)))
    order = np.lexsort((-sureness[tracks], poor[tracks], frames))
    beside_better = np.diff(frames[order], prepend=frames[0] - 1) == 0
    return poor & (np.bincount(tracks[order], beside_better) > lengths / 2)
