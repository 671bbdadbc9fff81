"""Lining up several models' scores, clip by clip."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from .dumps import Dump


def read_labels(path: Path) -> np.ndarray:
    """The one-hot ``y_test`` of CTR-GCN's ``.npz`` data, or a text file with a label a line."""
    try:
        if path.suffix.lower() != '.npz':
            return np.array(path.read_text(encoding='utf-8-sig').split(), int)
        with np.load(path) as arrays:
            return arrays['y_test'].argmax(axis=1)
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f'{path}: must be an .npz with one-hot y_test, or have a label on each line ({error})'
        ) from error


def _in_order_of(first: Dump, other: Dump) -> Dump:
    for dump in (first, other):
        if dump.names is None:
            raise InputError(
                f"{dump.path}: has no clip names; test with PackActionInputs(meta_keys=['frame_dir"
                "']), or give --by-position if all dumps hold the same clips in the same order"
            )
    assert first.names is not None and other.names is not None
    rows = {name: row for row, name in enumerate(other.names)}
    if unshared := sorted(rows.keys() ^ set(first.names)):
        raise InputError(
            f'{first.path} and {other.path} hold different clips: {len(unshared)} are in only '
            f'one, such as {unshared[0]}'
        )
    order = [rows[name] for name in first.names]
    labels = None if other.labels is None else other.labels[order]
    return Dump(other.path, first.names, labels, other.scores[order])


def line_up(
    dumps: Sequence[Dump], by_position: bool = False, labels_file: Path | None = None
) -> tuple[list[Dump], np.ndarray]:
    """The dumps with their clips in the first one's order, and the labels that they agree on."""
    first = dumps[0]
    dumps = [first, *(d if by_position else _in_order_of(first, d) for d in dumps[1:])]
    for other in dumps:
        for axis, what in enumerate(('clips', 'classes')):
            if (a := first.scores.shape[axis]) != (b := other.scores.shape[axis]):
                raise InputError(f'{first.path} and {other.path} have {a} and {b} {what}')
    labelled = [(dump.path, dump.labels) for dump in dumps if dump.labels is not None]
    if labels_file is not None:
        given = read_labels(labels_file)
        if len(given) != len(first.scores):
            raise InputError(
                f'{labels_file}: has {len(given)} labels for {len(first.scores)} clips'
            )
        labelled.append((labels_file, given))
    if not labelled:
        raise InputError(
            f"{first.path}: has no labels, as CTR-GCN's score files have none; give --labels"
        )
    source, labels = labelled[0]
    for path, others in labelled:
        if (differs := labels != others).any():
            clip = first.names[differs.argmax()] if first.names else f'number {differs.argmax()}'
            raise InputError(f'{source} and {path} give clip {clip} different labels')
    return [replace(dump, labels=labels) for dump in dumps], labels
