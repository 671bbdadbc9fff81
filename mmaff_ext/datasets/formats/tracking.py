"""Following people from frame to frame where a file gives them no IDs."""

import warnings
from itertools import pairwise

import numpy as np

from ...skeleton import Layout
from ...skeleton.steps import mark_missing
from .checks import MAX_BODIES, MAX_TRACKS, check_limit

#: Frames that a person may be missing for.
_PATIENCE = 15
#: The most that joints move between two sightings, in the body's radius; both are mean squares.
_REACH = 1.5
#: Two frames with no more rows than this are compared all at once.
_FEW_ROWS = 8
#: A track this unsure beside the surest one is a ghost, unless it stays and moves.
_GHOST_CONFIDENCE = 0.75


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

    # Where the bodies' nearest in the frame before are all different, that is the best assignment.
    turns = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    nearest, least = np.full(len(frames), -1), np.array(reaches)
    for back in range(1, min(2 * int(np.diff(starts).max()), _FEW_ROWS)):
        shared = np.einsum('ij,ij->i', masks[back:], masks[:-back])
        costs = (np.einsum('ij,ij->i', left[back:], right[:-back]) + 1e-9) / (shared + 1e-39)
        rows = np.flatnonzero((costs < least[back:]) & (turns[back:] - turns[:-back] == 1))
        nearest[rows + back], least[rows + back] = rows, costs[rows]
    choices = nearest.tolist()

    tracks = [0] * len(frames)
    last: dict[int, int] = {}  # for the last row of each open track, when that was
    count = 0
    for now, (start, end) in enumerate(pairwise(starts.tolist())):
        open_rows = [row for row, then in last.items() if now - then <= _PATIENCE]
        if sorted(choices[start:end]) == open_rows and end - open_rows[0] <= _FEW_ROWS:
            matches = dict(enumerate(choices[start:end], start))
        else:
            matches = match(start, end, open_rows) if open_rows else {}
        last = {row: last[row] for row in open_rows if row not in matches.values()}
        for row in range(start, end):
            tracks[row] = tracks[matches[row]] if row in matches else count
            count += row not in matches
            last[row] = now
    check_limit(count, MAX_TRACKS, 'tracks')
    return np.array(tracks)


def _moves(points: np.ndarray) -> bool:
    """Whether some joints of (T, V, D) points move beyond jitter. A coat on a hook does not."""
    with warnings.catch_warnings(action='ignore'):  # of joints that are never seen
        parts = np.stack(
            [
                np.nanmedian(part, axis=0)
                for part in np.array_split(points[:300], min(max(len(points) // 8, 1), 30))
            ]
        )
        reach = np.linalg.norm(np.nanmax(parts, axis=0) - np.nanmin(parts, axis=0), axis=1)
        return bool(
            np.nanquantile(reach, 0.75) > 0.25 * np.linalg.norm(np.nanstd(parts[0], axis=0))
        )


def ghosts(
    tracks: np.ndarray, frames: np.ndarray, joints: np.ndarray, layout: Layout, longest_ghost: float
) -> np.ndarray:
    """Which tracks are brief or unsure, while a better one is in view."""
    lengths = np.bincount(tracks)
    points = mark_missing(joints, layout)
    seen = ~np.isnan(points[..., 0])
    # A 3D pose's confidences are not a detector's.
    sureness = np.where(seen, joints[..., -1], 0) if layout.channels == 'xyc' else seen
    sureness = np.bincount(tracks, sureness.sum(axis=1) / seen.sum(axis=1)) / lengths
    longest = min(max(0.1 * lengths.max(), 3), longest_ghost)
    poor = (lengths <= longest) & (3 * lengths < lengths.max())
    unsure = sureness < min(_GHOST_CONFIDENCE * sureness[~poor].max(), 0.5)
    for track in np.flatnonzero(unsure & ~poor):
        is_steady = 2 * lengths[track] > lengths.max()
        poor[track] = not (is_steady and _moves(points[tracks == track][..., : layout.dims]))
    order = np.lexsort((-sureness[tracks], poor[tracks], frames))
    beside_better = np.diff(frames[order], prepend=frames[0] - 1) == 0
    return poor & (np.bincount(tracks[order], beside_better) > lengths / 2)
