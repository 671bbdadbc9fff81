"""From the bodies that a file tracks to a clip's body slots."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...skeleton import Layout
from ...skeleton.glitches import drop_glitches
from ...skeleton.steps import is_present, mark_missing
from .checks import MAX_BODIES, MAX_TRACKS, Fault, check_limit, check_size
from .tracking import follow, ghosts


class Track(NamedTuple):
    """One body ID: the frames that have it, (K,) and rising, and its joints there, (K, V, C)."""

    frames: np.ndarray
    joints: np.ndarray


def _grouped(ids: np.ndarray, frames: np.ndarray, joints: np.ndarray) -> dict[int, Track]:
    if (ids == ids[0]).all():
        return {int(ids[0]): Track(frames, joints)}
    order = np.argsort(ids, kind='stable')
    groups = sorted(np.split(order, np.flatnonzero(np.diff(ids[order])) + 1), key=lambda g: g[0])
    return {int(ids[rows[0]]): Track(frames[rows], joints[rows]) for rows in groups}


def to_tracks(
    frames: np.ndarray,
    people: Sequence[str] | None,
    joints: np.ndarray,
    layout: Layout,
    notes: list[str],
    longest_ghost: float = np.inf,
) -> dict[str, Track]:
    """The tracks of the rows that have a body.

    Those with an ID come in the order of their first frames, and then the others, liveliest first.
    """
    names = {name: number for number, name in enumerate(dict.fromkeys(['', *(people or ())]))}
    check_limit(len(names) - 1, MAX_TRACKS, 'body IDs')
    ids = np.array([names[name] for name in people]) if people else np.zeros(len(frames), int)
    rows = np.argsort(frames, kind='stable')
    rows = rows[is_present(mark_missing(joints, layout))[rows]]
    tracks, labels = {}, list(names)
    if len(known := rows[ids[rows] > 0]):
        for number, track in _grouped(ids[known], frames[known], joints[known]).items():
            if not (steps := np.diff(track.frames)).all():
                frame = track.frames[steps.argmin()]
                raise Fault(f'has person {labels[number]!r:.40} twice in frame {frame}')
            tracks[labels[number]] = track
    if len(rows := rows[ids[rows] == 0]):
        frames, joints = frames[rows], joints[rows]
        numbers = follow(frames, joints, layout)
        found = _grouped(numbers, frames, joints)
        if len(found) > 1:
            is_ghost = ghosts(numbers, frames, joints, layout, longest_ghost)
            notes += [f'dropped {is_ghost.sum()} brief or unsure track(s)'] * bool(is_ghost.any())
            found = {number: track for number, track in found.items() if not is_ghost[number]}
            found = dict(sorted(found.items(), key=lambda item: -_movement([item[1]], layout)))
        prefix = 'untracked ' if tracks else ''
        tracks |= {f'{prefix}{i}': track for i, track in enumerate(found.values())}
    return tracks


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
    seen = (mark_missing(drop_glitches(track.joints, layout), layout) for track in slot)
    paths = (joints[..., : layout.dims] for joints in seen)
    return sum(float(np.nansum(np.abs(np.diff(path, axis=0)))) for path in paths)


def to_clip(
    tracks: Iterable[Track], layout: Layout, bodies: int | None, notes: list[str]
) -> np.ndarray:
    """(M, T, V, C), without the frames that have no body; a body's absent frames are zero.

    Args:
        bodies: The most to keep. Those that move most stay, in their order.
    """
    tracks = list(tracks)
    if len(tracks) == 1:
        return tracks[0].joints[None]
    slots = _join(tracks)
    if bodies is not None and len(slots) > bodies:
        notes.append(f'kept the {bodies} of {len(slots)} bodies that move most')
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
