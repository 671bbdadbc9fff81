"""Choosing at most two actors among a clip's tracks, by SGN's rules (Zhang et al., CVPR 2020)."""

from collections.abc import Sequence

import numpy as np

from .skeleton_file import Track

_MIN_FRAMES = 12
_NOISY_ASPECT = 0.8  # a body wider than this share of its height is likely furniture
_NOISY_SHARE = 0.69754


def _motion(joints: np.ndarray) -> float:
    return float(joints.reshape(-1, 3).var(axis=0, dtype=np.float64).sum())


def _plausible_by_motion(tracks: Sequence[Track]) -> list[Track]:
    """Drop short and noisy tracks, and put the liveliest first."""
    longest = max(tracks, key=lambda track: len(track.joints))
    tracks = [track for track in tracks if len(track.joints) >= _MIN_FRAMES] or [longest]
    left = len(tracks)
    kept = []
    for track in tracks:
        motion = _motion(track.joints)
        if left > 1:
            width, height, _ = np.ptp(track.joints, axis=1).T
            noisy = width > _NOISY_ASPECT * height
            if noisy.mean() >= _NOISY_SHARE:
                left -= 1
                continue
            motion = min(motion, _motion(track.joints[~noisy]))
        kept.append((motion, track))
    return [track for _, track in sorted(kept, key=lambda pair: -pair[0])]


def select_actors(tracks: Sequence[Track]) -> np.ndarray:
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
    present = np.asarray(actors.any(axis=(2, 3)))
    return actors[: 2 if present[1].any() else 1].compress(present.any(axis=0), axis=1)
