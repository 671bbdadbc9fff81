"""Reading the score files of ``test.py --dump`` without running code from them."""

import io
import pickle
from collections import Counter, OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..compat.checkpoints import NUMPY_GLOBALS
from ..errors import InputError


def _load_storage(data: bytes) -> Any:
    return torch.load(io.BytesIO(data), map_location='cpu', weights_only=True)


class _ScoreUnpickler(pickle.Unpickler):
    ALLOWED: dict[str, Any] = {  # noqa: RUF012
        **NUMPY_GLOBALS,
        '_codecs.encode': str.encode,  # how pickle protocol 2 spells bytes
        'collections.OrderedDict': OrderedDict,
        'torch._utils._rebuild_tensor_v2': torch._utils._rebuild_tensor_v2,
        'torch.storage._load_from_bytes': _load_storage,  # torch's own trusts what it loads
    }

    def find_class(self, module: str, name: str) -> Any:
        if f'{module}.{name}' not in self.ALLOWED:
            raise pickle.UnpicklingError(f'it refers to {module}.{name}, which could run code')
        return self.ALLOWED[f'{module}.{name}']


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
        labels = np.array([int(sample['gt_label']) for sample in samples])
        scores = torch.stack([torch.as_tensor(sample['pred_score']) for sample in samples])
        scores = scores.detach().double().view(len(samples), scores.shape[-1])
    except (TypeError, ValueError, RuntimeError, IndexError) as error:
        raise InputError(f'{path}: each clip must have one label and one score a class') from error
    return Dump(path, names, labels, scores.numpy())
