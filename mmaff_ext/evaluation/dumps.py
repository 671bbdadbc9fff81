"""Reading score files without running code from them."""

import io
import math
import pickle
from collections import Counter, OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..compat.checkpoints import NUMPY_GLOBALS
from ..errors import InputError
from .accuracy import check_scores


class _ScoreUnpickler(pickle.Unpickler):
    """Knows arrays and nothing else, and gives tensors as numpy arrays."""

    def find_class(self, module: str, name: str) -> Any:
        if f'{module}.{name}' not in _ALLOWED:
            raise pickle.UnpicklingError(f'it refers to {module}.{name}, which could run code')
        return _ALLOWED[f'{module}.{name}']

    def persistent_load(self, storage: Any) -> Any:
        return storage[1]  # its element type


def _load_storage(data: bytes) -> np.ndarray:
    """A pickled tensor's memory, in torch's legacy format.

    That is five pickles (magic number, version, platform, the storage, its key), an element count
    and the elements. ``torch.load`` reads it too, but takes half a minute over NTU-120's test set.
    """
    file = io.BytesIO(data)
    _, _, _, dtype, _ = (_ScoreUnpickler(file).load() for _ in range(5))
    return np.frombuffer(data, dtype, offset=file.tell() + 8)


def _rebuild_tensor(
    storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any
) -> np.ndarray:
    if math.prod(shape) > storage.size:
        raise pickle.UnpicklingError(f'a tensor of shape {shape} is larger than its data')
    size = storage.itemsize
    return np.ndarray(
        shape, storage.dtype, storage, offset * size, [s * size for s in strides]
    ).copy()


_ALLOWED: dict[str, Any] = {
    **NUMPY_GLOBALS,
    **{  # how pickle protocol 5 spells an array
        f'numpy.{core}.numeric._frombuffer': np.zeros(1).__reduce_ex__(5)[0]
        for core in ('core', '_core')
    },
    '_codecs.encode': str.encode,  # how pickle protocol 2 spells bytes
    'collections.OrderedDict': OrderedDict,
    'torch._utils._rebuild_tensor_v2': _rebuild_tensor,
    'torch.storage._load_from_bytes': _load_storage,
    'torch.HalfStorage': '<f2',
    'torch.FloatStorage': '<f4',
    'torch.DoubleStorage': '<f8',
    'torch.LongStorage': '<i8',
}


@dataclass(frozen=True)
class Dump:
    """One model's results, in its file's order.

    MMAction2's stock pipelines dump no names, and CTR-GCN's score files have no labels.
    """

    path: Path
    names: list[str] | None
    labels: np.ndarray | None
    scores: np.ndarray


def read_samples(path: Path) -> list[dict]:
    with path.open('rb') as file:
        try:
            samples = _ScoreUnpickler(file).load()
        except Exception as error:  # a damaged pickle can fail in any way
            raise InputError(f'{path}: cannot be read as a score dump: {error}') from error
    if isinstance(samples, dict) and all(isinstance(x, np.ndarray) for x in samples.values()):
        samples = [{'frame_dir': name, 'pred_score': row} for name, row in samples.items()]
    if not (
        isinstance(samples, list)
        and samples
        and all(isinstance(sample, dict) and 'pred_score' in sample for sample in samples)
    ):
        raise InputError(f'{path}: holds no scores; make a dump with `test.py --dump`')
    return samples


def read_dump(path: Path) -> Dump:
    """Read what ``test.py --dump`` wrote, or CTR-GCN's dict of each clip's name and scores."""
    samples = read_samples(path)
    names = labels = None
    if all('frame_dir' in sample for sample in samples):
        names = [str(sample['frame_dir']) for sample in samples]
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f'{path}: has clip {name} {times} times')
    try:
        if any('gt_label' in sample for sample in samples):
            labels = np.array([sample['gt_label'] for sample in samples], int).reshape(len(samples))
        scores = np.array([sample['pred_score'] for sample in samples], float)
        scores = scores.reshape(len(samples), scores[0].shape[-1])
    except (TypeError, ValueError, LookupError) as error:
        raise InputError(f'{path}: each clip must have one label and one score a class') from error
    try:
        check_scores(scores)
    except InputError as error:
        raise InputError(f'{path}: {error}') from error
    return Dump(path, names, labels, scores)
