"""Which frame each row of a file belongs to, by its frame number or its time."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .checks import Fault

_NUMBER = re.compile(r'[0-9]{1,15}(?:\.[0-9]+)?')
_ONE_RECORDING = 'save one recording in a file or, for two people, add a column person'


def numbers_in(stamps: Sequence[Any]) -> np.ndarray | None:
    """Of names such as ``f0007_cam2.jpg``, the number that varies most."""
    if all(isinstance(stamp, int | float) and abs(stamp) < 1e300 for stamp in stamps):
        return np.array(stamps, float)
    parts = [_NUMBER.findall(str(stamp)) for stamp in stamps]
    if not (count := min(map(len, parts))):
        return None
    columns = [[part[-i] for part in parts] for i in range(1, count + 1)]
    return np.array(max(columns, key=lambda column: len(set(column))), float)


def _gap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The mean distance along x and y between (..., V, C) bodies, over the joints of both."""
    with np.errstate(invalid='ignore', over='ignore'):
        gaps = np.abs(a[..., :2] - b[..., :2])
        both = np.isfinite(gaps) & (a[..., :2] != 0) & (b[..., :2] != 0)
        return np.where(both, gaps, 0).sum(axis=(-2, -1)) / np.maximum(
            both.sum(axis=(-2, -1)), 1e-9
        )


def _median(values: Sequence[float] | np.ndarray) -> float:
    return float(sorted(values)[len(values) // 2])


def are_far_apart(joints: np.ndarray) -> bool:
    """Whether successive rows differ as people do, and not as one person's frames."""
    rows = joints[:30]
    return len(rows) > 1 and _median(_gap(rows[1:], rows[:-1])) > 0.2 * _median(
        _gap(rows, np.roll(rows, rows.shape[1] // 2, 1))
    )


def check_one_person(joints: np.ndarray) -> None:
    """Raise if a track's rows take turns among several people."""
    if len(rows := joints[:16]) >= 12:
        starts = np.arange(len(rows) - 4)
        gaps = np.sort(_gap(rows[starts + np.arange(1, 5)[:, None]], rows[starts]))[
            :, len(starts) // 2
        ]
        if gaps[0] > 4 * gaps[1:].min() and are_far_apart(rows):
            raise Fault(
                f'its rows take turns among {gaps.argmin() + 1} people; give them a frame and a '
                'person, under those names or with --columns'
            )


def in_blocks(people: Sequence[str]) -> bool:
    """Whether all rows of one person come before those of the next."""
    return sum(a != b for a, b in pairwise(people)) == len(set(people)) - 1 > 0


def _are_bodies(runs: np.ndarray, joints: np.ndarray) -> bool:
    """Whether rows of one time are several bodies, and not the frames of a coarse clock."""
    starts = np.flatnonzero(np.diff(runs, prepend=runs[0] - 1))
    several = np.flatnonzero(np.diff(starts) > 1)[:20]
    if not len(several):
        return are_far_apart(joints[starts[-1] :])
    within = _gap(joints[starts[several]], joints[starts[several] + 1])
    ends = np.append(starts, len(runs))
    onward = [
        _gap(joints[starts[i]], joints[ends[i + 1] : ends[i + 2]][:64]).min() for i in several
    ]
    if len(several) < 5:
        return any(are_far_apart(joints[start : start + 2]) for start in starts[several])
    return _median(within) > 1.5 * _median(onward)


def _by_turns(times: np.ndarray, people: Sequence[str]) -> np.ndarray:
    """A frame ends when someone comes again, or when half a frame's time has passed."""
    latest: dict[str, float] = {}
    periods = []
    for person, time in zip(people[:1000], times[:1000].tolist(), strict=True):
        periods += [time - latest[person]] if time > latest.get(person, time) else []
        latest[person] = time
    gaps = np.abs(np.diff(times, prepend=times[0])) > (_median(periods) / 2 if periods else 0)
    seen: set[str] = set()
    frames = [0]
    for person, gap in zip(people, gaps.tolist(), strict=True):
        is_new = gap or (person != '' and person in seen)
        seen = {person} if is_new else seen | {person}
        frames.append(frames[-1] + is_new)
    return np.array(frames[1:])


def by_time(
    times: np.ndarray, people: Sequence[str] | None, joints: np.ndarray, notes: list[str]
) -> np.ndarray:
    """The file's order counts, since clocks wrap. Rows of one time are people in one frame."""
    steps = np.diff(times)
    if people and in_blocks(people):
        new = np.array([a != b for a, b in pairwise(people)])
        laps = np.concatenate([[0], np.cumsum((steps < 0) & ~new)])
        laps -= np.maximum.accumulate(np.where(np.append(True, new), laps, 0))
        if (steps[~new] != 0).all():
            return np.unique(np.stack([laps, times], axis=1), axis=0, return_inverse=True)[1]
    half = len(times) // 2
    twice = half > 3 and np.array_equal(times[:half], times[half:])
    if twice and not people and (steps > 0).mean() > 0.8:
        raise Fault(f'has all its times twice; {_ONE_RECORDING}')
    runs = _by_turns(times, people) if people else np.concatenate([[0], np.cumsum(steps != 0)])
    if not people and runs[-1] < len(runs) - 1 and not _are_bodies(runs, joints):
        runs = np.arange(len(times))
    sizes = np.bincount(runs)
    if not people and sizes.max() > 3 and not are_far_apart(joints[runs == sizes.argmax()][::2]):
        raise Fault('has several people in several frames for one time; add a column frame')
    if (steps <= 0).all() and (steps < 0).sum() == runs[-1] >= 3:
        notes.append('the time falls with every frame, so the last row is taken as the first')
        return runs[-1] - runs
    return runs


def _unwrapped(frames: np.ndarray, notes: list[str]) -> np.ndarray:
    falls = np.flatnonzero(np.diff(frames) < 0)
    if not len(falls) or len(falls) > len(frames) / 50 + 1:
        return frames
    texts = list(map(str, frames.tolist()))
    if texts == sorted(texts) or (np.diff(frames) <= 0).all():
        return frames
    laps = np.split(frames, falls + 1)
    if any(lap[0] > frames.min() + max(np.ptp(frames) // 10, 1) for lap in laps[1:]):
        return frames  # a few rows are out of order
    if laps[0][0] <= laps[1][0]:
        raise Fault(f'its frame numbers start again; {_ONE_RECORDING}')
    notes.append("the frame numbers wrap, so the file's order counts")
    for earlier, lap in pairwise(laps):
        lap += earlier[-1] + 1 - lap[0]
    return frames


def by_number(
    numbers: np.ndarray, people: Sequence[str] | None, joints: np.ndarray, notes: list[str]
) -> np.ndarray:
    """Each row's own frame number, unless those are times, or do not count frames."""
    if (numbers % 1).any() or np.abs(numbers).max() >= 2**53:
        return by_time(numbers, people, joints, notes)
    frames = numbers.astype(int)
    if people and in_blocks(people):
        return frames
    frames = _unwrapped(frames, notes)
    order = np.argsort(frames, kind='stable')
    if (
        not people
        and not np.diff(frames[order]).all()
        and not _are_bodies(frames[order], joints[order])
    ):
        notes.append('a frame number repeats for one person, so each row is a frame')
        return np.argsort(order) + frames.min()
    return frames
