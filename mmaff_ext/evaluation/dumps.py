"""Reading the score files of ``test.py --dump`` without running code from them."""

import io
import pickle
from collections import Counter, OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..compat.checkpoints import NUMPY_GLOBALS
from ..errors import InputError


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
    size = storage.itemsize
    return np.ndarray(
        shape, storage.dtype, storage, offset * size, [s * size for s in strides]
    ).copy()


_ALLOWED: dict[str, Any] = {
    **NUMPY_GLOBALS,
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
    """One model's results, sorted by clip name."""

    path: Path
    names: list[str]
    labels: np.ndarray
    scores: np.ndarray


def read_dump(path: Path) -> Dump:
    with path.open('rb') as file:
        try:
            samples = _ScoreUnpickler(file).load()
        except Exception as error:  # a damaged pickle can fail in any way
            raise InputError(f'{path}: cannot be read as a score dump: {error}') from error
    if not (
        isinstance(samples, list)
        and samples
        and all(isinstance(s, dict) and {'pred_score', 'gt_label'} <= s.keys() for s in samples)
    ):
        raise InputError(f'{path}: holds no scores; make a dump with `test.py --dump`')
    if not all('frame_dir' in sample for sample in samples):
        raise InputError(
            f"{path}: has no clip names; test with PackActionInputs(meta_keys=['frame_dir'])"
        )
    samples.sort(key=lambda sample: str(sample['frame_dir']))
    names = [str(sample['frame_dir']) for sample in samples]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f'{path}: has clip {name} {times} times')
    try:
        labels = np.array([sample['gt_label'] for sample in samples], int).reshape(len(samples))
        scores = np.array([sample['pred_score'] for sample in samples], float)
        scores = scores.reshape(len(samples), scores.shape[-1])
    except (TypeError, ValueError) as error:
        raise InputError(f'{path}: each clip must have one label and one score a class') from error
    return Dump(path, names, labels, scores)
