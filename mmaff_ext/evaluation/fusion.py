"""Weighted fusion of several streams' scores."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, check_fusion_weights
from ..files import StrPath
from ..progress import track
from .accuracy import accuracies, as_logits
from .dumps import Dump, read_dump
from .matching import line_up

#: The weights that a search tries for each stream.
_GRID = [tenths / 10 for tenths in range(11)]


def _fused(dumps: Sequence[Dump], weights: Sequence[float]) -> np.ndarray:
    return np.average([as_logits(dump.scores) for dump in dumps], axis=0, weights=weights)


def _stream_names(paths: Sequence[Path]) -> list[str]:
    """The shortest of the files' stems, folders' names and paths that tells them apart."""
    for parts in ([p.stem for p in paths], [p.resolve().parent.name for p in paths]):
        if len({*parts, 'fused'}) == len(paths) + 1:
            return parts
    return [str(path.resolve()) for path in paths]


def _read_all(paths: Sequence[StrPath]) -> list[Dump]:
    files = [Path(path) for path in paths]
    for i, file in enumerate(files):
        if any(file.samefile(earlier) for earlier in files[:i]):
            raise InputError(f'{file}: is given twice')
    return list(track(map(read_dump, files), 'reading scores', len(files)))


def _check_held_out(searched: Sequence[Dump], reported: Sequence[Dump]) -> None:
    for dump in (*searched, *reported):
        if dump.names is None:
            raise InputError(f'{dump.path}: has no clip names, which show that the splits differ')
    for dump, other in zip(searched, reported, strict=True):
        if shared := sorted(set(dump.names or ()) & set(other.names or ())):
            raise InputError(
                f'{dump.path} and {other.path} share {len(shared)} clips, such as {shared[0]}; '
                'weights that are chosen on the reported clips flatter the accuracy'
            )
        if dump.scores.shape[1] != other.scores.shape[1]:
            raise InputError(f'{dump.path} and {other.path} have different numbers of classes')


def _search_weights(dumps: Sequence[Dump], labels: np.ndarray) -> list[float]:
    """From equal weights, change one at a time for as long as top-1 rises."""
    logits = np.stack([as_logits(dump.scores) for dump in dumps])

    def hits(weights: list[float]) -> int:
        return int((np.tensordot(weights, logits, 1).argmax(axis=1) == labels).sum())

    best = [0.5] * len(dumps)
    while True:
        moves = [[*best[:i], x, *best[i + 1 :]] for i in range(len(best)) for x in _GRID]
        better = max([best, *filter(any, moves)], key=hits)  # a tie keeps the first
        if better is best:
            return best
        best = better


def fuse_scores(paths: Sequence[StrPath], weights: Sequence[float]) -> Dump:
    """The first dump's clips and labels, with the weighted mean of all the dumps' logits."""
    dumps, _ = line_up([read_dump(Path(path)) for path in paths])
    return replace(dumps[0], scores=_fused(dumps, weights))


def fuse_dumps(
    paths: Sequence[StrPath],
    weights: Sequence[float] | None = None,
    *,
    search_on: Sequence[StrPath] | None = None,
    labels: StrPath | None = None,
    by_position: bool = False,
) -> dict[str, Any]:
    """Add up the dumps' logits, matched by clip name, with equal weights unless given.

    Args:
        search_on: Each model's dump of another split, on which the weights are chosen.
        labels: A file with the first dump's labels in its order, for dumps that have none.
        by_position: Match clips by their order instead.

    Returns:
        ``clips``, ``weights`` by stream, and ``top1``, ``top5`` and ``mean1``, each a fraction by
        stream and for ``'fused'``.
    """
    if search_on is not None and (weights is not None or len(search_on) != len(paths)):
        raise InputError(f'a search takes no weights, and a dump for each of {len(paths)} streams')
    weights = [1.0] * len(paths) if weights is None else weights
    if len(weights) != len(paths):
        raise InputError(f'there are {len(paths)} dumps but {len(weights)} weights')
    check_fusion_weights(weights)

    dumps, truth = line_up(_read_all(paths), by_position, Path(labels) if labels else None)
    if search_on is not None:
        searched = _read_all(search_on)
        _check_held_out(searched, dumps)
        weights = _search_weights(*line_up(searched))
    names = _stream_names([dump.path for dump in dumps])
    rows = {}
    for name, dump in zip(names, dumps, strict=True):
        try:
            rows[name] = accuracies(dump.scores, truth)
        except InputError as error:
            raise InputError(f'{dump.path}: {error}') from error
    rows['fused'] = accuracies(_fused(dumps, weights), truth)
    return {
        'clips': len(truth),
        'weights': dict(zip(names, weights, strict=True)),
        **{metric: {name: row[metric] for name, row in rows.items()} for metric in rows['fused']},
    }
