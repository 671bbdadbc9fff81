"""What all sources have in common, and reading clip files on all cores."""

import math
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...skeleton import Layout
from ..formats.clip_files import read_bodies
from ..formats.finding import ClipFile
from ..formats.reading import Reading

Splits = dict[str, list[str]]
_CHUNK = 32


class Entry(NamedTuple):
    """A clip that is still to be read."""

    name: str
    label: int
    file: ClipFile


class Clip(NamedTuple):
    """A clip's joints (empty if it has no body), or else what is wrong with its file."""

    name: str
    label: int
    keypoint: np.ndarray | str
    notes: Sequence[str] = ()


@dataclass
class Source:
    """Clips to prepare.

    Args:
        clips: Read as they are iterated; there are ``count``.
        split: Makes the splits from the names of the usable clips, and a digest of each.
        faults: Files that are known to be bad before any is read.
        left_out: How many files are not read, and why.
        notes: For the summary.
        caveats: For the summary, and for every accuracy on these clips.
    """

    layout: Layout
    clips: Iterable[Clip]
    count: int
    split: Callable[[Mapping[str, bytes]], Splits]
    class_names: list[str] | None = None
    faults: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def split_by_rules(rules: Mapping[str, Callable[[str], bool]], names: Iterable[str]) -> Splits:
    """``xsub_train``, ``xsub_val`` and so on, from each protocol's test for a training clip."""
    splits: Splits = {f'{protocol}_{part}': [] for protocol in rules for part in ('train', 'val')}
    for name in names:
        for protocol, trains in rules.items():
            splits[f'{protocol}_{"train" if trains(name) else "val"}'].append(name)
    return splits


def check_distinct(entries: Sequence[Entry]) -> None:
    first: dict[str, Entry] = {}
    for entry in entries:
        if (other := first.setdefault(entry.name, entry)) is not entry:
            raise InputError(f'{other.file} and {entry.file} are the same clip; remove one')


def _read(reading: Reading, bodies: int | None, entry: Entry) -> Clip:
    notes: list[str] = []
    try:
        return Clip(entry.name, entry.label, read_bodies(entry.file, reading, bodies, notes), notes)
    except InputError as error:
        return Clip(entry.name, entry.label, str(error))


def _pool(chunks: int) -> Executor:
    """Forked processes share the imports. Others would each import torch, and the user's script.

    Where forking is unsafe or impossible, as on macOS and Windows, threads read instead.
    """
    if sys.platform != 'linux':
        return ThreadPoolExecutor()
    workers = max(min(len(os.sched_getaffinity(0)), chunks), 1)
    leave_ctrl_c_to_us = (signal.SIGINT, signal.SIG_IGN)
    return ProcessPoolExecutor(workers, get_context('fork'), signal.signal, leave_ctrl_c_to_us)


def read_entries(
    entries: Sequence[Entry], reading: Reading, bodies: int | None = None
) -> Iterator[Clip]:
    """The clips in order, read on all cores."""
    pool = _pool(math.ceil(len(entries) / _CHUNK))
    try:
        yield from pool.map(partial(_read, reading, bodies), entries, chunksize=_CHUNK)
    except BrokenExecutor as error:
        raise OSError('a process that read clips was killed, perhaps for lack of memory') from error
    finally:
        pool.shutdown(cancel_futures=True)
