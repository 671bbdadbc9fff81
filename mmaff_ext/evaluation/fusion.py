"""Weighted fusion of several streams' scores."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import StrPath
from ..progress import track
from .accuracy import accuracies
from .dumps import Dump, read_dump


def _check_same_clips(first: Dump, other: Dump) -> None:
    pair = f'{first.path} and {other.path}'
    if unshared := sorted(set(first.names) ^ set(other.names)):
        raise InputError(
            f'{pair} hold different clips: {len(unshared)} are in only one, such as {unshared[0]}'
        )
    if (differs := first.labels != other.labels).any():
        raise InputError(f'{pair} give clip {first.names[differs.argmax()]} different labels')
    if first.scores.shape != other.scores.shape:
        raise InputError(f'{pair} have {first.scores.shape[1]} and {other.scores.shape[1]} classes')


def _logits(scores: np.ndarray) -> np.ndarray:
    """MMAction2's own heads dump probabilities, whose logarithms rank as their logits do."""
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3):
        return np.log(scores.clip(min=np.finfo(np.float32).smallest_subnormal))
    return scores


def _stream_names(paths: Sequence[Path]) -> list[str]:
    """The shortest of the files' stems, folders' names and paths that tells them apart."""
    for parts in ([p.stem for p in paths], [p.resolve().parent.name for p in paths]):
        if len({*parts, 'fused'}) == len(paths) + 1:
            return parts
    return [str(path.resolve()) for path in paths]


def fuse_dumps(paths: Sequence[StrPath], weights: Sequence[float] | None = None) -> dict[str, Any]:
    """Add up the dumps' logits, matched by clip name, with equal weights unless given.

    Returns:
        ``clips``, ``weights`` by stream, and ``top1``, ``top5`` and ``mean1``, each a fraction by
        stream and for ``'fused'``.
    """
    files = [Path(path) for path in paths]
    weights = [1.0] * len(files) if weights is None else weights
    if len(weights) != len(files):
        raise InputError(f'there are {len(files)} dumps but {len(weights)} weights')
    if not (all(0 <= weight < math.inf for weight in weights) and any(weights)):
        raise InputError(f'weights must be finite, not negative and not all zero: {list(weights)}')
    for i, file in enumerate(files):
        if any(file.samefile(earlier) for earlier in files[:i]):
            raise InputError(f'{file}: is given twice')

    dumps = list(track(map(read_dump, files), 'reading scores', len(files)))
    names = _stream_names(files)
    rows = {}
    for name, dump in zip(names, dumps, strict=True):
        _check_same_clips(dumps[0], dump)
        try:
            rows[name] = accuracies(dump.scores, dump.labels)
        except InputError as error:
            raise InputError(f'{dump.path}: {error}') from error
    fused = np.average([_logits(dump.scores) for dump in dumps], axis=0, weights=weights)
    rows['fused'] = accuracies(fused, dumps[0].labels)
    return {
        'clips': len(fused),
        'weights': dict(zip(names, weights, strict=True)),
        **{metric: {name: row[metric] for name, row in rows.items()} for metric in rows['fused']},
    }
