"""Choosing at most two actors among a clip's tracks, by SGN's rules (Zhang et al., CVPR 2020)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ...skeleton.steps import is_present
from .tracks import Track

_MIN_FRAMES = 12
_NOISY_ASPECT = 0.8  # a body wider than this share of its height is likely furniture
_NOISY_SHARE = 0.69754


@dataclass(frozen=True)
class Span:
    """One body ID's joints, (T, V, 3), with gaps closed, and the frame where they begin."""

    start: int
    joints: np.ndarray

    @property
    def end(self) -> int:
        return self.start + len(self.joints) - 1


def close_gaps(tracks: Collection[Track]) -> list[Span]:
    """Frames with no body are not counted."""
    frames = np.unique(np.concatenate([track.frames for track in tracks]))
    return [Span(int(frames.searchsorted(track.frames[0])), track.joints) for track in tracks]


def _motion(joints: np.ndarray) -> float:
    axes = (axis[~np.isnan(axis)] for axis in joints.reshape(-1, 3).T)
    return sum(float(axis.var(dtype=np.float64)) for axis in axes if axis.size)


def _plausible_by_motion(tracks: Sequence[Span]) -> list[Span]:
    """Drop short and noisy tracks, and put the liveliest first."""
    longest = max(tracks, key=lambda track: len(track.joints))
    tracks = [track for track in tracks if len(track.joints) >= _MIN_FRAMES] or [longest]
    left = len(tracks)
    kept = []
    for track in tracks:
        motion = _motion(track.joints)
        if left > 1:
            joints = np.ascontiguousarray(track.joints.transpose(1, 2, 0)[:, :2])
            width, height = np.fmax.reduce(joints) - np.fmin.reduce(joints)
            noisy = width > _NOISY_ASPECT * height
            if noisy.mean() >= _NOISY_SHARE:
                left -= 1
                continue
            motion = min(motion, _motion(track.joints[~noisy]))
        kept.append((motion, track))
    return [track for _, track in sorted(kept, key=lambda pair: -pair[0])]


def select_actors(tracks: Sequence[Span], most: int = 2) -> np.ndarray:
    """Return (M, T, V, 3) with M of 1 or 2, and no frame that lacks both actors."""
    first, *others = tracks if len(tracks) == 1 else _plausible_by_motion(tracks)
    frames = max(track.end for track in tracks) + 1
    actors = np.zeros((2, frames, *first.joints.shape[1:]), np.float32)
    actors[0, first.start : first.end + 1] = first.joints
    spans = [(first.start, first.end), (0, 0)]
    for track in others:
        for actor, (start, end) in enumerate(spans):
            if min(end, track.end) <= max(start, track.start):
                actors[actor, track.start : track.end + 1] = track.joints
                spans[actor] = (min(start, track.start), max(end, track.end))
                break
    present = is_present(actors[:most])
    return actors[: 1 + present[1:].any()].compress(present.any(axis=0), axis=1)
