"""Which frame each row of a text file belongs to."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .checks import Fault


def _in_blocks(people: Sequence[str]) -> bool:
    """Whether all rows of one person come before those of the next."""
    changes = sum(a != b for a, b in pairwise(people))
    return changes == len(set(people)) - 1 > 0


def _are_bodies(runs: np.ndarray, joints: np.ndarray) -> bool:
    """Whether rows of one time are several bodies, and not the frames of a coarse clock."""
    groups = np.split(joints[..., :2], np.flatnonzero(np.diff(runs)) + 1)
    within: list[float] = []
    onward = []
    for group, later in pairwise(groups[:2000]):
        if len(group) > 1 and len(within) < 50:
            gaps = np.ma.masked_invalid(np.abs(np.concatenate([group[1:2], later[:64]]) - group[0]))
            means = gaps.mean(axis=(1, 2)).filled(np.inf)
            within.append(means[0])
            onward.append(means[1:].min())
    return bool(within and np.median(within) > 1.5 * np.median(onward))


def by_time(
    times: np.ndarray, people: Sequence[str] | None, joints: np.ndarray, notes: list[str]
) -> np.ndarray:
    """The file's order counts, since clocks wrap. Rows of one time are people in one frame."""
    steps = np.diff(times)
    if people and _in_blocks(people):
        new = np.array([a != b for a, b in pairwise(people)])
        laps = np.concatenate([[0], np.cumsum((steps < 0) & ~new)])
        laps -= np.maximum.accumulate(np.where(np.append(True, new), laps, 0))
        if (steps[~new] != 0).all():
            return np.unique(np.stack([laps, times], axis=1), axis=0, return_inverse=True)[1]
    runs = np.concatenate([[0], np.cumsum(steps != 0)])
    if people:  # a coarse clock may repeat, but a person does not within a frame
        seen: set[str] = set()
        frame = 0
        for row, person in enumerate(people):
            if row and (steps[row - 1] or (person and person in seen)):
                frame, seen = frame + 1, set()
            seen.add(person)
            runs[row] = frame
    elif runs[-1] < len(runs) - 1 and not _are_bodies(runs, joints):
        runs = np.arange(len(times))
    if runs[-1] >= 3 and (steps <= 0).all() and steps.any():
        notes.append('the times fall from row to row, so the last row is taken as the first frame')
        return runs[-1] - runs
    return runs


def by_number(numbers: np.ndarray, people: Sequence[str] | None, notes: list[str]) -> np.ndarray:
    """Each row's own frame number, unless the counter wraps."""
    frames = numbers.astype(int)
    falls = np.flatnonzero(np.diff(frames) < 0)
    if not len(falls) or len(falls) > len(frames) / 50 + 1 or (people and _in_blocks(people)):
        return frames
    texts = list(map(str, frames.tolist()))
    if texts == sorted(texts) or (np.diff(frames) <= 0).all():
        return frames
    laps = np.split(frames, falls + 1)
    if any(lap[0] > frames.min() + max(np.ptp(frames) // 10, 1) for lap in laps[1:]):
        return frames  # a few rows are out of order
    if laps[0][0] <= laps[1][-1]:
        if len(laps) == 2 and np.array_equal(laps[0], laps[1]):
            raise Fault(
                'has all its frame numbers twice; save one recording in a file or, for two people, '
                'add a column person'
            )
        if not set(laps[0].tolist()) & set(laps[1].tolist()):
            return frames
    notes.append("the frame numbers start again, so the file's order counts")
    for earlier, lap in pairwise(laps):
        lap += earlier[-1] + 1 - lap[0]
    return frames
