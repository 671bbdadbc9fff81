"""From the bodies that a file tracks to a clip's body slots."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...skeleton import Layout
from ...skeleton.steps import is_present, mark_missing
from .checks import MAX_BODIES, MAX_FRAMES, MAX_TRACKS, check_limit, check_size


class Track(NamedTuple):
    """One body ID: the frames that have it, (K,) and rising, and its joints there, (K, V, C)."""

    frames: np.ndarray
    joints: np.ndarray


def group_rows(ids: Sequence[str], frames: np.ndarray, joints: np.ndarray) -> dict[str, Track]:
    """The tracks of rows of (ID, frame, joints), in order of first appearance."""
    rows: dict[str, list[int]] = {}
    for row in np.argsort(frames, kind='stable').tolist():
        rows.setdefault(ids[row], []).append(row)
    check_limit(len(rows), MAX_TRACKS, 'body IDs')
    return {body: Track(frames[index], joints[index]) for body, index in rows.items()}


def split_bodies(keypoint: np.ndarray) -> dict[str, Track]:
    """The tracks of an (M, T, V, C) array."""
    check_limit(len(keypoint), MAX_TRACKS, 'bodies')
    check_limit(keypoint.shape[1], MAX_FRAMES, 'frames')
    frames = np.arange(keypoint.shape[1])
    return {str(body): Track(frames, joints) for body, joints in enumerate(keypoint)}


def where_present(track: Track, layout: Layout) -> Track:
    seen = is_present(mark_missing(track.joints, layout))
    return Track(track.frames[seen], track.joints[seen])


def _distance(pose: np.ndarray, other: np.ndarray) -> float:
    gap = np.abs(pose[:, :2] - other[:, :2])
    gap = gap[~np.isnan(gap)]
    return float(gap.mean()) if gap.size else np.inf


class _Slot:
    """The tracks that one body was given, which share no frame."""

    def __init__(self) -> None:
        self.members: list[int] = []
        self.poses: dict[int, np.ndarray] = {}
        self.frames: list[int] = []

    def add(self, number: int, track: Track) -> None:
        frames = track.frames.tolist()
        self.members.append(number)
        self.poses.update(zip(frames, track.joints, strict=True))
        later = slice(bisect_left(self.frames, frames[0]), None)
        self.frames[later] = sorted(self.frames[later] + frames)

    def distance_to(self, track: Track) -> float:
        """From where the body last was before ``track`` starts."""
        last = self.frames[bisect_left(self.frames, track.frames[0]) - 1]
        return _distance(self.poses[last], track.joints[0])


def _join(tracks: Sequence[Track]) -> list[list[Track]]:
    """A track that is seen only while others are not goes on from the nearest: its ID changed."""
    slots: list[_Slot] = []
    for i in sorted(range(len(tracks)), key=lambda i: tracks[i].frames[0]):
        frames = tracks[i].frames.tolist()
        free = [slot for slot in slots if slot.poses.keys().isdisjoint(frames)]
        if not free:
            slots.append(_Slot())
            check_limit(len(slots), MAX_BODIES, 'bodies at once')
        slot = min(free, key=lambda slot: slot.distance_to(tracks[i])) if free else slots[-1]
        slot.add(i, tracks[i])
    return [[tracks[i] for i in members] for members in sorted((s.members for s in slots), key=min)]


def _movement(slot: list[Track], layout: Layout) -> float:
    paths = (mark_missing(track.joints, layout)[..., : layout.dims] for track in slot)
    return sum(float(np.nansum(np.abs(np.diff(path, axis=0)))) for path in paths)


def to_clip(tracks: Iterable[Track], layout: Layout, bodies: int | None = None) -> np.ndarray:
    """(M, T, V, C), without the frames that have no body; a body's absent frames are zero.

    Args:
        bodies: The most to keep. Those that move most stay, in their order.
    """
    present = (where_present(track, layout) for track in tracks)
    slots = _join([track for track in present if len(track.frames)])
    if bodies is not None and len(slots) > bodies:
        liveliest = np.argsort([-_movement(slot, layout) for slot in slots], kind='stable')
        slots = [slots[i] for i in sorted(liveliest[:bodies])]
    frames = np.unique(np.concatenate([np.empty(0, int), *(t.frames for s in slots for t in s)]))
    shape = (len(slots), len(frames), len(layout), len(layout.channels))
    check_size(shape)
    keypoint = np.zeros(shape, np.float32)
    for body, slot in zip(keypoint, slots, strict=True):
        for track in slot:
            body[np.searchsorted(frames, track.frames)] = track.joints
    return keypoint
