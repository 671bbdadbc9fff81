"""Importing Numba, and keeping Ctrl-C out of it."""

import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Any


def defer_interrupts(function: Callable[..., Any], *arguments: Any) -> Any:
    """Ctrl-C takes effect when the call ends. Inside Numba it may be lost, or crash the process."""
    if threading.current_thread() is not threading.main_thread():  # only that one is interrupted
        return function(*arguments)
    with ThreadPoolExecutor(1) as worker:
        return worker.submit(function, *arguments).result()


@cache
def has_numba() -> bool:
    try:
        defer_interrupts(import_module, 'numba')
    except ImportError as error:  # also when NumPy has been upgraded past it
        warnings.warn(f'the CPU kernels are off, so this is slower: {error}', stacklevel=1)
        return False
    return True
