"""Recognising actions in a live stream of tracked people."""

from collections import Counter, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...datasets.formats.values import corrupt_rows
from ...errors import InputError
from ...skeleton import Layout
from ...skeleton.steps import is_present, mark_missing
from ..inference.predictor import Predictor
from .events import Event, EventTracker

MAX_PEOPLE = 256
#: In body heights a frame: how far someone may get while they are not seen.
_RUNNING = 0.1


@dataclass(eq=False)
class _Person:
    """The frame numbers and joints of the last window, and the events so far."""

    poses: deque[tuple[int, np.ndarray]]
    events: EventTracker
    classified: int = -1  # the last frame that a window has covered

    @property
    def seen(self) -> int:
        return self.poses[-1][0]


def _as_pose(joints: Any, layout: Layout) -> np.ndarray:
    """A checked copy of one body's (V, C), in which JSON's null has become NaN."""
    joints = [None] * len(layout) if joints is None else joints
    if isinstance(joints, list):
        joints = [[None] * len(layout.channels) if joint is None else joint for joint in joints]
    try:
        pose = np.asarray(joints, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f'is not an array of numbers ({error})') from error
    if pose.shape != (len(layout), len(layout.channels)):
        raise InputError(
            f"has shape {pose.shape}, but the model's layout {layout.name!r} has "
            f'{len(layout)} joints of {len(layout.channels)} values ({layout.channels})'
        )
    if corrupt_rows(pose[None])[0]:
        raise InputError('has a value that is infinite or absurd')
    return pose.astype(np.float32)


def _heights(points: np.ndarray) -> np.ndarray:
    """The largest extent, along any axis, of each of (T, V, D) bodies."""
    return (np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)).max(axis=1)


class ActionStream:
    """Takes one frame of tracked people at a time, and returns events as they end.

    Lengths are in frames, which are numbered from 0.

    Args:
        model: From :func:`load_predictor`.
        window: Frames classified at once; by default those of a typical training clip.
        step: Frames from one window to the next.
        smoothing: The number of windows whose probabilities are averaged.
        threshold: The smoothed probability that a class needs; it then keeps the lead with half.
        min_frames: The shortest event, and the shortest break in one; by default ``window / 4``.
        patience: How long a person may be missing before they have left.
        max_leap: A body that moves more of its own heights than this in one frame is someone
            else, as after a cut or a tracker's mix-up, and starts afresh.
        pair_within: People this close, in body heights, are classified together, for the classes
            that were learnt from pairs. By default 1 if there are any, else 0, which is never.
    """

    def __init__(
        self,
        model: Predictor,
        *,
        window: int | None = None,
        step: int = 8,
        smoothing: int = 3,
        threshold: float = 0.5,
        min_frames: int | None = None,
        patience: int = 15,
        max_leap: float = 0.5,
        pair_within: float | None = None,
    ) -> None:
        window = model.clip_frames if window is None else window
        min_frames = max(window // 4, 1) if min_frames is None else min_frames
        pair_within = float(bool(model.pair_classes)) if pair_within is None else pair_within
        for name, value, low, high in (
            ('window', window, 2, 100_000),
            ('step', step, 1, 100_000),
            ('smoothing', smoothing, 1, 1000),
            ('threshold', threshold, 0, 1),
            ('min_frames', min_frames, 1, 100_000),
            ('patience', patience, 0, 100_000),
            ('max_leap', max_leap, 0, np.inf),
            ('pair_within', pair_within, 0, np.inf if model.num_person > 1 else 0),
        ):
            if not low <= value <= high:
                raise InputError(f'{name} is {value}; it must be from {low} to {high}')
        self.model = model
        self.window, self.step, self.patience = window, step, patience
        self.smoothing, self.threshold, self.min_frames = smoothing, threshold, min_frames
        self.max_leap, self.pair_within = max_leap, pair_within
        #: The number of frames taken so far.
        self.frames = 0
        #: The number of windows so far, and of those that got no class for each reason.
        self.windows = 0
        self.doubts: Counter[str] = Counter()
        self._people: dict[Hashable, _Person] = {}

    @property
    def ongoing(self) -> list[Event]:
        """The events that have begun and not yet ended: what everyone is doing now."""
        return [event for person in self._people.values() if (event := person.events.ongoing)]

    def update(self, people: Mapping[Any, ArrayLike]) -> list[Event]:
        """Take a frame: each visible person's (joints, channels), by a lasting id.

        A frame that raises ``InputError`` is not taken.
        """
        poses = self._checked(people)
        now = self.frames
        self.frames += 1
        events = self._leave([key for key, pose in poses.items() if self._leaps(key, pose, now)])
        for key, pose in poses.items():
            if key not in self._people:
                self._people[key] = self._newcomer(key, now)
            self._people[key].poses.append((now, pose))
        gone = [key for key, person in self._people.items() if now - person.seen > self.patience]
        events += self._leave(gone)
        if self.frames % self.step == 0:
            events += self._classify(
                [person for person in self._people.values() if len(person.poses) == self.window]
            )
        return events

    def skip_to(self, frame: int) -> list[Event]:
        """Take empty frames until ``frame`` is the next, at once however many they are."""
        events = []
        while self._people and self.frames < frame:
            events += self.update({})
        self.frames = max(self.frames, frame)
        return events

    def close(self) -> list[Event]:
        """Everyone leaves. Returns their last events."""
        return self._leave(list(self._people))

    def _checked(self, people: Mapping[Hashable, ArrayLike]) -> dict[Hashable, np.ndarray]:
        if not isinstance(people, Mapping):
            raise InputError("a frame must map each person's id to their joints")
        if len(people) > MAX_PEOPLE:
            raise InputError(f'a frame has {len(people)} people; the limit is {MAX_PEOPLE}')
        poses = {}
        for key, joints in people.items():
            try:
                pose = _as_pose(joints, self.model.layout)
            except InputError as error:
                raise InputError(f'person {key!r}: {error}') from error
            if is_present(mark_missing(pose, self.model.layout)):  # a lost one may be zeros
                poses[key] = pose
        return poses

    def _points(self, poses: Sequence[np.ndarray]) -> np.ndarray:
        """(T, V, 2 or 3) coordinates, NaN where a joint is missing."""
        return mark_missing(np.stack(poses), self.model.layout)[..., : self.model.layout.dims]

    def _leaps(self, key: Hashable, pose: np.ndarray, now: int) -> bool:
        """One leap in a window would outweigh all the movement in it."""
        if key not in self._people:
            return False
        then, earlier = self._people[key].poses[-1]
        points = self._points([earlier, pose])
        moves = np.linalg.norm(points[1] - points[0], axis=1)
        moves = moves[~np.isnan(moves)]
        allowed = (self.max_leap + _RUNNING * (now - then - 1)) * float(_heights(points).max())
        return allowed > 0 and 2 * int((moves > allowed).sum()) > len(moves)

    def _newcomer(self, key: Hashable, now: int) -> _Person:
        events = EventTracker(
            key,
            now,
            self.model.class_names,
            smoothing=self.smoothing,
            threshold=self.threshold,
            min_frames=self.min_frames,
        )
        return _Person(deque(maxlen=self.window), events)

    def _leave(self, keys: list[Hashable]) -> list[Event]:
        leaving = [self._people[key] for key in keys]
        events = self._classify(
            [p for p in leaving if len(p.poses) >= self.min_frames or p.classified >= 0]
        )
        for key, person in zip(keys, leaving, strict=True):
            events += person.events.finish(person.seen + 1)
            del self._people[key]
        return events

    def _classify(self, people: list[_Person]) -> list[Event]:
        """Classify, in one batch, the windows of those who have new frames."""
        people = [person for person in people if person.seen > person.classified]
        if not people:
            return []
        groups = [self._group(person) for person in people]
        clips: dict[tuple[_Person, ...], np.ndarray] = {}
        scores: dict[tuple[_Person, ...], np.ndarray] = {}

        def score(groups: list[tuple[_Person, ...]]) -> None:
            new = {group: self._clip(group) for group in groups if group not in clips}
            clips.update(new)
            scores.update(zip(new, self.model.classify(list(new.values())), strict=True))

        score(groups)
        pairs = {
            g for g in clips if g[1:] and self.model.is_pair(clips[g], int(scores[g].argmax()))
        }
        groups = [
            group if group in pairs else (p,) for p, group in zip(people, groups, strict=True)
        ]
        score(groups)
        events = []
        for person, group in zip(people, groups, strict=True):
            person.classified = person.seen
            middle = sum(frame for frame, _ in person.poses) / len(person.poses) + 0.5
            self.windows += 1
            if reason := self.model.doubt(clips[group], whole=False):
                self.doubts[f'some windows get no class: {reason}'] += 1
            events += person.events.add(middle, scores[group] * (reason is None))
        return events

    def _group(self, person: _Person) -> tuple[_Person, ...]:
        """``person``, and whoever was nearest and close for most of the window, by entry."""
        others = [other for other in self._people.values() if other is not person]
        if not (self.pair_within and others):
            return (person,)

        def points(someone: _Person) -> tuple[list[int], np.ndarray]:
            frames, poses = zip(*someone.poses, strict=True)
            return list(frames), self._points(poses)

        my_frames, mine = points(person)
        height = np.median(_heights(mine))

        def distance(other: _Person) -> float:
            their_frames, theirs = points(other)
            shared, i, j = np.intersect1d(my_frames, their_frames, return_indices=True)
            if 2 * len(shared) <= len(my_frames):
                return np.inf
            gaps = np.nanmean(mine[i], axis=1) - np.nanmean(theirs[j], axis=1)
            return float(np.median(np.linalg.norm(gaps, axis=1)))

        nearest = min(others, key=distance)
        if not distance(nearest) < self.pair_within * height:
            return (person,)
        return tuple(p for p in self._people.values() if p in (person, nearest))

    def _clip(self, group: tuple[_Person, ...]) -> np.ndarray:
        """(M, T, V, C), with no empty frames, as ``prepare`` would store it."""
        frames = sorted({frame for person in group for frame, _ in person.poses})[-self.window :]
        bodies = [dict(person.poses) for person in group]
        absent = np.zeros_like(group[0].poses[0][1])
        return np.array([[body.get(frame, absent) for frame in frames] for body in bodies])
