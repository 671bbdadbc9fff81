"""MMEngine cannot load its own checkpoints under torch's ``weights_only`` default.

They hold its log history, so the types in that history are declared safe. ``weights_only`` stays
on, and a checkpoint runs no code.
"""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer

from ..errors import InputError
from ..files import StrPath

#: What pickled numpy arrays and scalars refer to, under their numpy 1 and numpy 2 names.
NUMPY_GLOBALS: dict[str, Any] = {
    'numpy.ndarray': np.ndarray,
    'numpy.dtype': np.dtype,
    **{
        f'numpy.{core}.multiarray.{name}': value.__reduce__()[0]
        for core in ('core', '_core')
        for name, value in (('_reconstruct', np.empty(0)), ('scalar', np.float64(0)))
    },
}


def _history_statistic(owner: object, name: str) -> Any:
    """Stands in for ``getattr``, which would give a checkpoint the run of the interpreter."""
    if owner is not HistoryBuffer or name not in ('min', 'max', 'mean', 'current'):
        raise pickle.UnpicklingError(f'a checkpoint may not look up {name!r} on {owner!r}')
    return getattr(HistoryBuffer, name)


def allow_mmengine_checkpoints() -> None:
    torch.serialization.add_safe_globals(
        [
            HistoryBuffer,
            (_history_statistic, 'builtins.getattr'),
            *((value, name) for name, value in NUMPY_GLOBALS.items()),
            *(type(np.dtype(kind)) for kind in (np.float32, np.float64, np.int32, np.int64)),
        ]
    )


def load_safely(path: StrPath) -> Any:
    """torch's errors name no file, and advise switching ``weights_only`` off.

    MMEngine reads a URL with it off, so only files are taken.
    """
    if not str(path):  # as from a shell variable that is not set
        raise InputError("the checkpoint's name is empty")
    if '://' in str(path):
        raise InputError(f'{path}: is not a file on this machine; download it first')
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f'{path}: is a folder; give a checkpoint file')
    try:
        with file.open('rb') as stream:
            return torch.load(stream, map_location='cpu', weights_only=True)
    except (FileNotFoundError, PermissionError):
        raise
    except pickle.UnpicklingError as error:
        raise InputError(
            f'{path}: is not a checkpoint, or holds more than tensors and plain values; '
            'it is refused, since loading it could run code'
        ) from error
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(f'{path}: is cut, damaged or not a checkpoint ({error!r})') from error


def check_weights_fit(path: object, found: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """MMEngine only warns of weights that do not fit, then reports an accuracy without them."""
    problems = {
        'missing': [key for key in wanted if key not in found],
        'unexpected': [key for key in found if key not in wanted],
        'of another shape': [
            key for key in wanted if key in found and np.shape(found[key]) != wanted[key].shape
        ],
    }
    listed = [f'{len(keys)} {kind}, such as {keys[0]}' for kind, keys in problems.items() if keys]
    if listed:
        raise InputError(f'{path}: the weights do not fit the model: {"; ".join(listed)}')
