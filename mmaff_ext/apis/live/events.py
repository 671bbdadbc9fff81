"""From one person's sliding-window probabilities to events."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Event:
    """``person`` did one action from frame ``start`` up to, but not including, frame ``end``.

    ``score`` is the mean of the class's smoothed probability.
    """

    start: int
    end: int
    person: Hashable
    label: int
    name: str
    score: float


@dataclass(eq=False)
class _Run:
    """Windows that agree on a class, or (``None``) that no class is likely enough."""

    label: int | None
    start: int
    end: int = 0
    total: float = 0
    windows: int = 0


class EventTracker:
    """A class opens an event by leading for ``min_frames``, and ends it by not leading as long.

    A window speaks for the moment at its middle, so events are dated to the action, and not to
    the later frame at which it is recognised.
    """

    def __init__(
        self,
        person: Hashable,
        start: int,
        names: Sequence[str],
        *,
        smoothing: int,
        threshold: float,
        min_frames: int,
    ) -> None:
        self.person = person
        self.names = names
        self.threshold = threshold
        self.min_frames = min_frames
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=smoothing)
        self._latest = _Run(None, start, start)
        self._open: _Run | None = None

    @property
    def ongoing(self) -> Event | None:
        """The open event, as far as it has come."""
        return self._event(self._open) if self._open else None

    def _event(self, run: _Run) -> Event:
        assert run.label is not None
        score = run.total / run.windows
        return Event(run.start, run.end, self.person, run.label, self.names[run.label], score)

    def _lasts(self, run: _Run) -> bool:
        return run.label is not None and run.end - run.start >= self.min_frames

    def add(self, middle: float, probabilities: np.ndarray) -> list[Event]:
        """Take the next window, and return the event that it ends, if any."""
        first = not self._recent
        self._recent.append((middle, probabilities))
        now = round(sum(moment for moment, _ in self._recent) / len(self._recent))
        smoothed = sum(scores for _, scores in self._recent) / np.float64(len(self._recent))
        score = float(smoothed.max())
        leader, run = int(smoothed.argmax()), self._latest
        needed = self.threshold / 2 if leader == run.label else self.threshold
        label = leader if score >= needed and score > 0 else None

        if label != run.label:
            change = run.end = run.start if first else (run.end + now) // 2
            run = self._open if self._open and self._open.label == label else _Run(label, change)
        run.end, run.total, run.windows = now, run.total + score, run.windows + 1
        self._latest = run

        ended = []
        if self._open and now - self._open.end >= self.min_frames:
            ended.append(self._event(self._open))
            self._open = None
        if self._open is None and self._lasts(run):
            self._open = run
        return ended

    def finish(self, end: int) -> list[Event]:
        """The events that are left when the person's last frame is the one before ``end``."""
        self._latest.end = end
        runs = dict.fromkeys([self._open, self._latest])
        return [self._event(run) for run in runs if run and self._lasts(run)]
