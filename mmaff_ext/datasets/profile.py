"""What a model's training clips were like, and whether another clip is far from them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..skeleton import Layout
from ..skeleton.glitches import drop_glitches
from ..skeleton.steps import is_present, mark_missing
from .annotation_file import joints_of
from .formats.values import in_fractions

#: A profile looks at no more of a set than this.
_CLIPS, _FRAMES, _JOINTS, _POSTURES = 2000, 12, 25, 32
#: With fewer training clips, nothing is known of what is usual.
_FEWEST = 8
#: How many times beyond the training clips' extremes a body's size, or a clip's length, may be.
_SIZE_MARGIN, _LENGTH_MARGIN = 2.5, 4
#: Proportions and the way up are judged from this many joints on.
_ENOUGH_JOINTS = 7
#: The share of training clips that may themselves be taken for odd.
_ODD = 0.003


class _Body(NamedTuple):
    """One body over a clip, in units of its own radius. NaN where a joint is never seen.

    Attributes:
        pose: (D, V) the joints' mean places around the body's middle.
        motion: (V,) how far they stray from those.
        gaps: (V * (V - 1) / 2,) the logarithm of each two joints' mean distance.
        radius: In the clip's units.
        missing: The share of joints that are missing.
    """

    pose: np.ndarray
    motion: np.ndarray
    gaps: np.ndarray
    radius: float
    missing: float


def _mean(x: np.ndarray, axis: int) -> np.ndarray:
    """``np.nanmean``, which would warn of an axis with no number."""
    seen = ~np.isnan(x)
    with np.errstate(invalid='ignore'):
        return np.where(seen, x, 0).sum(axis) / seen.sum(axis)


def _bodies(clip: np.ndarray, layout: Layout) -> list[_Body]:
    """The bodies that are seen in at least half of the frames, or else the most seen one."""
    joints = np.arange(len(layout)) if len(layout) <= _JOINTS else layout.limb_joints
    joints = joints[:: (len(joints) - 1) // _JOINTS + 1]
    present, bodies = is_present(clip), []
    counts = present.sum(axis=1)
    for body in np.flatnonzero((2 * counts >= clip.shape[1]) | (counts == max(counts.max(), 1))):
        frames = np.flatnonzero(present[body])
        frames = frames[np.linspace(0, len(frames) - 1, min(len(frames), _FRAMES)).astype(int)]
        x = mark_missing(drop_glitches(clip[body, frames][None].astype(np.float32), layout), layout)
        points = x[0][:, joints, : layout.dims].transpose(2, 0, 1).astype(float, order='C')
        points -= _mean(points, 2)[..., None]
        radius = _mean((points**2).sum(axis=0).ravel(), 0) ** 0.5
        if radius > 0:
            points /= radius
            pose = _mean(points, 1)
            motion = _mean(((points - pose[:, None]) ** 2).sum(axis=0), 0) ** 0.5
            a, b = np.triu_indices(len(joints), 1)
            gaps = _mean(((points[..., a] - points[..., b]) ** 2).sum(axis=0) ** 0.5, 0)
            bodies.append(_Body(pose, motion, np.log(gaps + 0.05), radius, np.isnan(points).mean()))
    return bodies


def _likeness(gaps: np.ndarray, usual: np.ndarray) -> float:
    """The best correlation with a row of ``usual``: near 0 for joints in a random order."""
    both = ~np.isnan(gaps + usual)
    both = both[enough := both.sum(axis=1) >= _ENOUGH_JOINTS * (_ENOUGH_JOINTS - 1) / 2]
    a, b = (np.where(both, x, np.nan) for x in (gaps, usual[enough]))
    a, b = (np.nan_to_num(x - _mean(x, 1)[:, None]) for x in (a, b))
    norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return float(((a * b).sum(axis=1) / np.maximum(norms, 1e-9)).max()) if len(a) else 1.0


def _postures(heights: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of groups of like bodies, such as those that stand and those that lie."""
    from scipy.cluster.vq import kmeans2

    values = np.concatenate([heights, gaps / 3], axis=1)
    values = np.nan_to_num(np.where(np.isnan(values), _mean(values, 0), values))
    with warnings.catch_warnings(action='ignore'):  # of a group that stays empty
        groups = kmeans2(values, min(len(values) // 16 + 1, _POSTURES), minit='++', rng=0)[1]
    members = [groups == group for group in np.unique(groups)]
    heights, gaps = (np.stack([_mean(x[own], 0) for own in members]) for x in (heights, gaps))
    return heights, gaps


def _turns(pose: np.ndarray, up: int, heights: np.ndarray) -> np.ndarray:
    """For x, y, z, -x, -y and -z as the way up, how many times better it fits some posture."""
    options = np.concatenate([pose, -pose])
    if (~np.isnan(pose[0])).sum() < _ENOUGH_JOINTS - 2:
        return np.ones(len(options))
    errors = options[:, None] - heights
    errors -= _mean(errors, 2)[..., None]  # missing joints have moved the body's middle
    fits = np.nan_to_num(_mean(errors**2, 2), nan=1e9).min(axis=1) + 0.01
    return fits[up] / fits


@dataclass(frozen=True)
class Profile:
    """Means and spreads of the training clips. It holds no clip's frames.

    Attributes:
        frames, radius: The least and the most.
        missing: The largest usual share of missing joints.
        fractions: Whether x and y were fractions of an image; None if they are not of an image.
        up: The axis along which bodies are longest.
        labels: The classes that have clips.
        stances: For each of them, the joints' heights along ``up``, and then their motions.
        heights, gaps: For each typical posture, the joints' heights and the distances between them.
        most_turned: For each other way up, how much better it has fitted a training clip.
        least_likeness: How like some posture's gaps a clip's must be.
        pair_classes: The classes in which a quarter or more of the clips have several bodies.
    """

    layout: Layout
    frames: np.ndarray
    radius: np.ndarray
    missing: float
    fractions: bool | None
    up: int
    labels: np.ndarray
    stances: np.ndarray
    stance_spread: np.ndarray
    heights: np.ndarray
    most_turned: np.ndarray
    gaps: np.ndarray
    least_likeness: float
    pair_classes: np.ndarray

    @classmethod
    def of(cls, entries: Sequence[Mapping[str, Any]], layout: Layout) -> Self | None:
        """Of an annotation file's training clips."""
        chosen = np.random.default_rng(0).permutation(len(entries))[:_CLIPS]
        clips = [(entries[i]['label'], joints_of(entries[i], layout)) for i in np.sort(chosen)]
        if clips[0][1].shape[2:] != (len(layout), len(layout.channels)):  # a step changes them
            return None
        found = [(label, _bodies(clip, layout)) for label, clip in clips]
        bodies = [body for _, own in found for body in own]
        if len(bodies) < _FEWEST or len(layout) < 3:
            return None
        of_bodies = np.array([label for label, own in found for _ in own])
        labels = np.unique(of_bodies)
        poses, motions, gaps, radii, missing = map(np.array, zip(*bodies, strict=True))
        up = int(np.nansum(_mean(poses, 0) ** 2, axis=1).argmax())
        stances = np.concatenate([poses[:, up], motions], axis=1)
        means = np.stack([_mean(stances[of_bodies == label], 0) for label in labels])
        errors = stances - means[labels.searchsorted(of_bodies)]
        spread = (np.nan_to_num(_mean(errors**2, 0)) + 0.05**2) ** 0.5
        heights, usual_gaps = _postures(poses[:, up], gaps)
        turns = [_turns(pose, up, heights) for pose in poses]
        likeness = [_likeness(own, usual_gaps) for own in gaps]
        lengths = [entry['keypoint'].shape[1] for entry in entries]
        is_image = layout.dims == 2 or layout.name == 'mediapipe33'
        paired = [np.mean([len(own) > 1 for of, own in found if of == label]) for label in labels]
        return cls(
            layout,
            np.array([min(lengths), max(lengths)]),
            np.quantile(radii, [0.01, 0.99]),
            float(np.quantile(missing, 0.99)),
            np.mean([in_fractions(clip) for _, clip in clips[::10]]).item() > 0.5
            if is_image
            else None,
            up,
            labels,
            means,
            spread,
            heights,
            np.maximum(1.2 * np.quantile(turns, 1 - _ODD, axis=0), 1.75),
            usual_gaps,
            min(float(np.quantile(likeness, _ODD, method='lower')) - 0.05, 0.7),
            labels[np.array(paired) >= 0.25],
        )

    def to_data(self) -> dict[str, Any]:
        """For JSON, with None for NaN."""
        fields = {key: x for key, x in vars(self).items() if key != 'layout'}
        for key, x in fields.items():
            if isinstance(x, np.ndarray):
                short: Any = [float(f'{v:.4g}') if v == v else None for v in x.ravel().tolist()]
                fields[key] = (
                    np.reshape(short, x.shape).tolist() if x.dtype.kind == 'f' else x.tolist()
                )
        return fields

    @classmethod
    def from_data(cls, data: Mapping[str, Any], layout: Layout, source: object) -> Self:
        try:
            fields: dict[str, Any] = {
                key: np.array(x, float) if isinstance(x, list) else x for key, x in data.items()
            }
            whole = {key: fields[key].astype(int) for key in ('frames', 'labels', 'pair_classes')}
            return cls(layout, **fields | whole)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f'{source}: its model card has a damaged profile: {error!r}'
            ) from error

    def _turned(self, body: _Body) -> str | None:
        excess = _turns(body.pose, self.up, self.heights) / self.most_turned
        if not excess.max() > 1:
            return None
        axis, up = 'xyz'[excess.argmax() % self.layout.dims], 'xyz'[self.up]
        if axis == up:
            return f'upside down: is {up} flipped?'
        return f'lying on its side: is {axis} the vertical axis, and not {up}?'

    def doubt(self, clip: np.ndarray, *, scale: bool, length: bool = True) -> str | None:
        """Why an (M, T, V, C) clip is far from the training clips, if it is.

        Args:
            scale, length: Whether to look at the body's size, and at the number of frames.
        """
        frames, (shortest, longest) = clip.shape[1], self.frames
        if length and not shortest / _LENGTH_MARGIN <= frames <= longest * _LENGTH_MARGIN:
            advice = '; for a long recording, use `mmaff stream`' if frames > longest else ''
            return f'it has {frames} frames, and training clips {shortest} to {longest}{advice}'
        if self.fractions is not None and in_fractions(clip) != self.fractions:
            ours, theirs = ('fractions of the image', 'pixels')[:: 1 if self.fractions else -1]
            return f'it looks like {theirs}, and the model was trained on {ours}: give --image-size'
        if not (bodies := _bodies(clip, self.layout)):
            return 'its joints are missing, or all in one place'
        # A second body may be badly tracked in a good clip.
        reasons = [self._doubt(body, scale) for body in bodies]
        return reasons[0] if all(reasons) else None

    def _doubt(self, body: _Body, scale: bool) -> str | None:
        if body.missing > self.missing + 0.4:
            return f'{body.missing:.0%} of its joints are missing'
        if (
            scale
            and not self.radius[0] / _SIZE_MARGIN < body.radius < self.radius[1] * _SIZE_MARGIN
        ):
            factor = body.radius / self.radius.prod() ** 0.5
            return f'its body is {factor:.4g} times the usual size: is it in other units?'
        if _likeness(body.gaps, self.gaps) < self.least_likeness:
            return f'its proportions are odd: are its joints in the order of {self.layout.name!r}?'
        return self._turned(body)

    def act_apart(self, clip: np.ndarray, label: int) -> bool:
        """Whether a clip's bodies are much more like classes of one person than like ``label``."""
        solos = self.stances[~np.isin(self.labels, self.pair_classes)]
        stances = [np.concatenate([b.pose[self.up], b.motion]) for b in _bodies(clip, self.layout)]
        if not (len(solos) and stances):
            return False
        rows = np.concatenate([self.stances[self.labels == label], solos])
        errors = (np.stack(stances)[:, None] - rows) / self.stance_spread
        distances = np.nan_to_num(_mean(errors**2, 2), nan=np.inf)
        return bool(2 * distances[:, 1:].min(axis=1).sum() < distances[:, 0].sum())
