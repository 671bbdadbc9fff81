"""Writing a source's clips to an annotation file, and summing them up."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high

import numpy as np

from ...datasets.annotation_file import annotation, write_annotations
from ...datasets.formats.reading import Notes, some
from ...datasets.sources.base import Source, Splits
from ...errors import InputError
from ...progress import track
from ...skeleton import Layout
from ...skeleton.glitches import drop_glitches
from ...skeleton.steps import is_present, mark_missing


@dataclass
class Prepared:
    """What ``mmaff prepare`` wrote, and what it left out.

    Attributes:
        layout: The layout's name, joints and channels, in words.
        classes: The number of clips of each class.
        splits: The number of clips in each split.
        frames: The shortest, median and longest clip's length.
        bodies: The number of clips with each number of bodies.
        missing: The share of joints that are NaN, have no confidence, or are glitches.
        duplicates: For each test split, its clips that have a training clip's coordinates.
        left_out: The number of clips left out for each reason.
        caveats: Notes that are repeated with every result on these clips.
        bad_files: What is wrong with each file that ``skip_bad`` skipped.
        out: What was written.
        run: The arguments of ``mmaff run`` that train on it.
    """

    layout: str = ''
    classes: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)
    frames: tuple[int, int, int] = (0, 0, 0)
    bodies: dict[int, int] = field(default_factory=dict)
    missing: float = 0
    duplicates: dict[str, list[str]] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    bad_files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    out: Path = Path()
    run: list[str] = field(default_factory=list)

    @property
    def clips(self) -> int:
        return sum(self.classes.values())


def _training_split(split: str) -> str:
    return ''.join(split.rpartition('_')[:2]) + 'train'


def _duplicates(splits: Splits, digests: Mapping[str, bytes]) -> Splits:
    found = {}
    for split, names in splits.items():
        if split != _training_split(split):
            trained = {digests[name] for name in splits[_training_split(split)]}
            found[split] = [name for name in names if digests[name] in trained]
    return found


def _gaps(splits: Splits, labels: Mapping[str, str]) -> Iterator[str]:
    for split, names in splits.items():
        if absent := sorted(set(labels.values()) - {labels[name] for name in names}):
            listed = ', '.join(map(repr, absent[:5])) + (', ...' if len(absent) > 5 else '')
            yield f'{split} has no clip of {len(absent)} of the classes: {listed}'


def _count_missing(keypoint: np.ndarray, layout: Layout) -> np.ndarray:
    """For each joint, the frames in which it is missing, in which it is that or zero, and all."""
    joints = mark_missing(drop_glitches(keypoint, layout)[is_present(keypoint)], layout)
    missing = np.isnan(joints[..., 0])
    zero = (joints[..., 0] == 0) & (joints[..., 1] == 0)
    return np.stack([missing, missing | zero, np.ones_like(zero)]).sum(axis=1)


def convert(source: Source, path: Path, name: object, skip_bad: bool) -> Prepared:
    """Write the source called ``name`` to ``path``, holding only a few clips at a time."""
    layout, summary = source.layout, Prepared(bad_files=list(source.faults))
    summary.notes += source.notes + source.caveats
    summary.caveats, said = source.caveats, Notes()
    splits: Splits = {}

    def annotations() -> Iterator[dict]:
        digests, labels, shapes, empty = {}, {}, [], []
        counts = np.zeros((3, len(layout)), int)
        for clip, label, keypoint, notes in track(source.clips, 'reading clips', source.count):
            said.add(clip, notes)
            if isinstance(keypoint, str):
                summary.bad_files.append(keypoint)
            elif not keypoint.size:
                empty.append(clip)
                said.add(clip, ['has no body'])
            else:
                digests[clip] = hashlib.sha256(keypoint.tobytes()).digest()
                labels[clip] = source.class_names[label] if source.class_names else str(label + 1)
                shapes.append(keypoint.shape[:2])
                counts += _count_missing(keypoint, layout)
                if skip_bad or not summary.bad_files:
                    yield annotation(clip, label, keypoint, layout)
        if summary.bad_files and not (skip_bad and digests):
            advice = '; --skip-bad goes on without them' if digests else ''
            heading = f'{len(summary.bad_files)} file(s) cannot be used{advice}:'
            raise InputError('\n'.join([heading, *summary.bad_files]))
        summary.left_out = source.left_out | {'with no body': len(empty)}
        if not digests:
            reasons = ', '.join(f'{n} {reason}' for reason, n in summary.left_out.items() if n)
            raise InputError(f'{name}: has no usable clip ({reasons or "it is empty"})')

        splits.update(source.split(digests))
        bodies, frames = zip(*shapes, strict=True)
        summary.classes = dict.fromkeys(source.class_names or (), 0) | Counter(labels.values())
        summary.splits = {split: len(names) for split, names in splits.items()}
        summary.frames = min(frames), median_high(frames), max(frames)
        summary.bodies = dict(sorted(Counter(bodies).items()))
        summary.missing = float(counts[0].sum() / counts[2].sum())
        summary.notes += said.lines()
        if absent := [
            j for j, n, of in zip(layout.joints, *counts[1:], strict=True) if n > 0.9 * of
        ]:
            summary.notes.append(f'missing or zero in nearly every frame: {some(absent, 30)}')
        summary.duplicates = _duplicates(splits, digests)
        summary.notes += _gaps(splits, labels)
        for split, copies in summary.duplicates.items():
            if leaked := set(copies):
                splits[f'{split}_unique'] = [clip for clip in splits[split] if clip not in leaked]

    entries = {'class_names': source.class_names} if source.class_names else {}
    with path.open('wb') as file:
        write_annotations(file, annotations(), split=splits, layout=layout.spec, **entries)
    summary.layout = f'{layout.name}, {len(layout)} joints of {layout.channels}'
    return summary
