"""CTR-GCN's ``.npz`` files of NTU, read a clip at a time.

``x_train`` and ``x_test`` are (clips, frames, body x joint x xyz), zero after a clip's end;
``y_train`` and ``y_test`` are one-hot.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from ...errors import InputError, check_choice
from ...skeleton import get_layout
from ...skeleton.steps import is_present
from .. import ntu
from ..formats.archives import open_archive, unpacking
from ..formats.array_file import read_array, read_header
from ..formats.checks import MAX_FRAMES, Fault, check_limit, naming
from ..formats.values import corrupt_rows
from .base import Clip, Source, split_by_rules

_LAYOUT = get_layout('ntu25')
_PARTS = ('train', 'test')
_PROTOCOLS = {'cs': 'xsub', 'csub': 'xsub', 'cv': 'xview', 'cview': 'xview', 'cset': 'xset'}


def _open(archive: ZipFile, key: str) -> IO[bytes]:
    if f'{key}.npy' not in archive.namelist():
        raise Fault(f"has no {key}; CTR-GCN's files hold x_train, y_train, x_test and y_test")
    return archive.open(f'{key}.npy')


def _labels(archive: ZipFile, part: str) -> tuple[list[int], int]:
    """The part's labels and number of classes, once its clips' header is seen to fit them."""
    one_hot = read_array(_open(archive, f'y_{part}'))
    if one_hot.ndim != 2 or not one_hot.shape[1] or ((one_hot != 0).sum(axis=1) != 1).any():
        raise Fault(f'y_{part} is not one-hot, with a row for each clip')
    with _open(archive, f'x_{part}') as file:
        shape, fortran_order, _ = read_header(file)
    if shape[::2] != (len(one_hot), 150) or len(shape) != 3 or fortran_order:
        raise Fault(f'x_{part} has shape {shape}, not ({len(one_hot)}, frames, 150) in C order')
    check_limit(shape[1], MAX_FRAMES, 'frames')
    return one_hot.argmax(axis=1).tolist(), one_hot.shape[1]


def _bodies(row: np.ndarray) -> np.ndarray:
    row = row[row.any(axis=1)]
    if corrupt_rows(row).any():
        raise Fault('has a value that is infinite or absurd')
    keypoint = row.reshape(-1, 2, len(_LAYOUT), 3).swapaxes(0, 1).astype(np.float32, order='C')
    first, second = keypoint
    # The NTU-120 files repeat a lone performer.
    alone = not is_present(second).any() or np.array_equal(first, second, equal_nan=True)
    keypoint = keypoint[:1] if alone else keypoint
    return keypoint if is_present(keypoint).any() else keypoint[:0]


def _clips(path: Path, labels: dict[str, list[int]]) -> Iterator[Clip]:
    with naming(path), unpacking(), open_archive(path, path.stat().st_size) as archive:
        for part in _PARTS:
            with _open(archive, f'x_{part}') as file:
                shape, _, dtype = read_header(file)
                for i, label in enumerate(labels[part]):
                    name = f'{part}_{i}'  # as in CTR-GCN's score files
                    data = file.read(shape[1] * shape[2] * dtype.itemsize)
                    row = np.frombuffer(data, dtype).reshape(shape[1:])
                    try:
                        yield Clip(name, label, _bodies(row))
                    except Fault as fault:
                        yield Clip(name, label, f'{path}, clip {name}: {fault}')


def ctrgcn_source(path: Path, protocol: str | None) -> tuple[str, str, Source]:
    """The file's data set, protocol and clips. The protocol is by default in its name."""
    if not path.is_file():
        raise InputError(f'{path}: there is no such file')
    with naming(path), unpacking(), open_archive(path, path.stat().st_size) as archive:
        (train, classes), (test, test_classes) = (_labels(archive, part) for part in _PARTS)
    dataset = f'ntu{classes}'
    if dataset not in ntu.NUM_CLASSES or test_classes != classes:
        raise InputError(f'{path}: has {classes} and {test_classes} classes, not 60 or 120')
    words = re.findall('[a-z]+', path.stem.lower())
    named = {_PROTOCOLS.get(word, word) for word in words} & set(_PROTOCOLS.values())
    if protocol is None and len(named) != 1:
        raise InputError(f'{path}: the name does not say CS, CV, CSub or CSet; give --protocol')
    protocol = protocol or named.pop()
    check_choice(f'the protocol of {path}', protocol, ntu.training_rules(dataset))
    split = partial(split_by_rules, {protocol: lambda name: name.startswith('train')})
    clips = _clips(path, {'train': train, 'test': test})
    return dataset, protocol, Source(_LAYOUT, clips, len(train) + len(test), split)
