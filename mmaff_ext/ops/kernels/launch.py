"""Compiling a kernel for its arguments' types, and running it on PyTorch's own threads.

Numba's ``prange`` would start a second pool, which competes with PyTorch's spinning threads.
"""

import ctypes
import hashlib
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType
from typing import Any

import torch
from llvmlite import binding
from numba import cfunc, njit, types
from numba.core.caching import FunctionCache
from torch import Tensor

from .lanes import LANES
from .loading import defer_interrupts
from .views import ELEMENTS, View

#: As in PyTorch, fewer values than this are not worth a second thread.
_GRAIN = 32768
_parallel = ctypes.CDLL(None).GOMP_parallel
_parallel.argtypes = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint
_parallel.restype = None

thread = types.ExternalFunction('omp_get_thread_num', types.int32())
threads = types.ExternalFunction('omp_get_num_threads', types.int32())
barrier = types.ExternalFunction('GOMP_barrier', types.void())
#: Marks a function that kernels call.
helper = njit(forceinline=True, error_model='numpy', no_cpython_wrapper=True, no_cfunc_wrapper=True)


@helper
def share(count: int) -> range:
    """This thread's part of ``range(count)``."""
    return range(count * thread() // threads(), count * (thread() + 1) // threads())


def scratch(x: Tensor, *shape: int) -> Tensor:
    """Uninitialised workspace in the type that kernels compute ``x`` in."""
    return x.new_empty(shape, dtype=torch.float32 if x.dtype == torch.bfloat16 else x.dtype)


@cache
def _build() -> bytes:
    """What machine code depends on. Numba itself notices only changes to this file."""
    sources = b''.join(path.read_bytes() for path in sorted(Path(__file__).parent.glob('*.py')))
    return sources + f'{LANES} {binding.get_host_cpu_features().flatten()}'.encode()


def _entry(arguments: Any) -> None:
    body(*arguments[0])  # type: ignore[name-defined]  # noqa: F821


def _compile(function: Callable, kinds: tuple) -> Any:
    arguments = [View(ELEMENTS[kind[0]], *kind[1:]) if kind else types.float64 for kind in kinds]
    signature = types.void(types.CPointer(types.Tuple(arguments)))
    # With a cache file for each variant, processes that compile at once cannot mix them up.
    entry = FunctionType(_entry.__code__, {'__name__': __name__, 'body': helper(function)})
    digest = hashlib.sha256(_build() + f'{function.__module__} {kinds}'.encode()).hexdigest()
    entry.__qualname__ = f'{function.__name__}_{digest[:16]}'
    try:
        return cfunc(signature, cache=True)(entry)
    except (EOFError, UnpicklingError):  # a crash has cut the file; the next run writes it anew
        with suppress(OSError):
            FunctionCache(entry).flush()
    except (OSError, RuntimeError):  # no folder takes the cache
        pass
    return cfunc(signature)(entry)


_compiled = cache(partial(defer_interrupts, _compile))


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Every thread runs ``function``, on numbers and on CPU tensors with adjacent channels.

    An argument of None arrives as a view like the first argument, with a shape of zeros. At most
    ``torch.get_num_threads()`` threads run, so scratch needs that many rows.
    """

    def launch(*arguments: Any) -> None:
        kinds: list[Any] = []
        fields: list[Any] = []
        for x in arguments:
            if isinstance(x, Tensor):
                shape, strides = x.shape, x.stride()
                if not x.is_cpu or (strides[-1] != 1 and shape[-1] > 1):
                    raise ValueError(f'{function.__name__} got strides {strides} on {x.device}')
                kinds.append((x.dtype, len(shape), shape[-1] % LANES == 0))
                fields += x.data_ptr(), *shape, *strides
            elif x is None:
                kinds.append(kinds[0])
                fields += [0] * (1 + 2 * kinds[0][1])
            else:
                kinds.append(None)
                fields += struct.unpack('q', struct.pack('d', x))
        count = torch.get_num_threads() if arguments[0].numel() > _GRAIN else 1
        address = _compiled(function, tuple(kinds)).address
        _parallel(address, struct.pack(f'{len(fields)}q', *fields), count, 0)

    return launch
