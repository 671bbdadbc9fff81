"""CPU kernels, compiled by Numba on first use. Each stands in for several of PyTorch's passes.

Numba is imported only when a kernel is needed.
"""

import ctypes
import os
import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..precision import has_native_bf16
from ..tracing import is_watched
from .loading import has_numba

if TYPE_CHECKING:
    from . import aggregate, blend, norm, pool, sums, weights

__all__ = ['aggregate', 'blend', 'norm', 'pool', 'sums', 'supports', 'weights']

_INSTRUCTIONS = torch.backends.cpu.get_cpu_capability()
#: With these settings, Numba does not compile for this CPU.
_OTHER_TARGETS = ('DISABLE_JIT', 'CPU_NAME', 'CPU_FEATURES', 'ENABLE_AVX')
#: They need an x86 CPU's vector registers, and the OpenMP runtime of PyTorch's Linux builds.
ENABLED = (
    sys.platform == 'linux'
    and _INSTRUCTIONS in ('AVX2', 'AVX512')
    and hasattr(ctypes.CDLL(None), 'GOMP_parallel')
    and not any(os.getenv(f'NUMBA_{name}') for name in _OTHER_TARGETS)
)
_TYPES = {torch.float32, torch.float64}
if _INSTRUCTIONS == 'AVX512' and has_native_bf16(torch.device('cpu')):
    _TYPES.add(torch.bfloat16)


def supports(x: Tensor) -> bool:
    """Whether the kernels run on ``x``."""
    return ENABLED and x.is_cpu and x.dtype in _TYPES and not is_watched() and has_numba()


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f'.{name}', __name__)
