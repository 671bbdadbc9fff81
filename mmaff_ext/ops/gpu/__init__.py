"""GPU kernels, compiled by Triton on first use. They have the interface of the CPU's ``kernels``.

Triton is imported only when a kernel is needed.
"""

import os
import warnings
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..precision import has_native_bf16
from ..tracing import is_watched

if TYPE_CHECKING:
    from . import aggregate, blend, convolve, norm, pool, sums

__all__ = ['aggregate', 'blend', 'convolve', 'norm', 'pool', 'sums', 'supports']

ENABLED = os.getenv('MMAFF_TRITON') == '1' and torch.version.hip is None
#: Triton's interpreter runs the kernels on a CPU, for tests.
_DEVICE = 'cpu' if os.getenv('TRITON_INTERPRET') == '1' else 'cuda'
_TYPES = {torch.bfloat16, torch.float32, torch.float64}


@cache
def _runs_on(device: torch.device) -> bool:
    if device.type == 'cuda' and not has_native_bf16(device):
        return False
    try:
        __getattr__('sums').sum_frames(torch.ones(1, 1, 1, 1, device=device))
    except Exception as error:  # no Triton, no C compiler, no Python.h, an old driver
        cause = str(error).strip().rpartition('\n')[2]
        warnings.warn(f'the GPU kernels are off, so this is slower: {cause}', stacklevel=1)
        return False
    return True


def supports(x: Tensor) -> bool:
    """Whether the kernels run on ``x``: on NVIDIA's GPUs from Ampere on."""
    suits = ENABLED and x.device.type == _DEVICE and x.dtype in _TYPES
    return suits and not is_watched() and _runs_on(x.device)


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f'.{name}', __name__)
