"""Keeping freed activations in the process."""

import ctypes
import platform

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_MAX = 1, -1, -4  # mallopt(3)


def keep_freed_memory() -> None:
    """Stop glibc from unmapping large blocks, whose pages every CPU step would fault in again."""
    if platform.libc_ver()[0] == 'glibc':
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MXFAST, 0)  # small freed blocks would keep large ones from merging
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
