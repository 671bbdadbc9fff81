"""ST-GCN's arrays: ``train_data.npy``, (N, C, T, V, M), with ``train_label.pkl``, and so on."""

import io
import pickle
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...compat.checkpoints import NUMPY_GLOBALS
from ...errors import InputError
from ..formats.archives import unpacking
from ..formats.array_file import from_array
from ..formats.checks import Fault, check_size, naming
from ..formats.clip_files import to_bodies
from ..formats.finding import ClipFile, about_ignored
from ..formats.reading import Reading
from .base import Clip, Source

_LABELS = re.compile(r'(.*/)?(train|val|test)_label\.pkl')


class _LabelUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f'{module}.{name}' not in NUMPY_GLOBALS:
            raise pickle.UnpicklingError(f'it refers to {module}.{name}, which could run code')
        return NUMPY_GLOBALS[f'{module}.{name}']


def is_stgcn(files: Sequence[ClipFile]) -> bool:
    return any(_LABELS.fullmatch(file.name) for file in files)


def _read_part(file: ClipFile) -> tuple[ClipFile, np.ndarray, list[int]]:
    with naming(file):
        try:
            _, numbers = _LabelUnpickler(io.BytesIO(file.read_bytes()), encoding='latin1').load()
            labels = [int(label) for label in numbers]
        except Exception as error:  # a damaged pickle can fail in any way
            raise Fault(f'must hold a list of names and one of labels ({error})') from error
        names = [file.name.replace('_label.pkl', end) for end in ('_data.npy', '_data_joint.npy')]
        data = next((ClipFile(file.source, n) for n in names if (file.source / n).is_file()), None)
        if data is None:
            raise Fault(f'has no unpacked {names[0]} beside it')
    with naming(data), unpacking():
        array = np.load(data.path, mmap_mode='r')
        if (
            array.ndim != 5
            or len(array) != len(labels)
            or not 0 <= min(labels) <= max(labels) < 100_000
        ):
            raise Fault(
                f'has shape {array.shape}, not ({len(labels)}, C, T, V, M) with labels from 0'
            )
        check_size(array.shape[1:])
    return data, array, labels


def stgcn_source(files: Sequence[ClipFile], reading: Reading, bodies: int | None) -> Source:
    found = [(match[2], file) for file in files if (match := _LABELS.fullmatch(file.name))]
    parts = {part: _read_part(file) for part, file in found}
    if len(parts) < len(found) or 'train' not in parts or len(parts) < 2:
        raise InputError(f'{files[0].source}: needs one train_label.pkl, and one for val or test')
    if reading.layout is None:
        raise InputError(
            f"{files[0].source}: ST-GCN's arrays do not name their joints; give --layout"
        )
    if 'test' not in parts:
        parts['test'] = parts.pop('val')
    reading = replace(reading, axes='CTVM')

    def clips() -> Iterator[Clip]:
        for part, (file, array, labels) in parts.items():
            for i, label in enumerate(labels):
                notes: list[str] = []
                try:
                    keypoint = to_bodies(
                        from_array(np.array(array[i]), reading), reading, bodies, notes
                    )
                    yield Clip(f'{part}_{i}', label, keypoint, notes)
                except Fault as fault:
                    yield Clip(f'{part}_{i}', label, f'{file}, clip {i}: {fault}')

    used = {file.name for _, file in found} | {file.name for file, _, _ in parts.values()}
    assert reading.layout is not None
    return Source(
        reading.layout,
        clips(),
        sum(len(labels) for _, _, labels in parts.values()),
        lambda names: {part: [n for n in names if n.startswith(part)] for part in parts},
        list(map(str, range(1 + max(max(labels) for _, _, labels in parts.values())))),
        notes=about_ignored(file for file in files if file.name not in used),
    )
