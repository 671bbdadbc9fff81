"""How every entry point ends."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError


@contextmanager
def clean_exit() -> Iterator[None]:
    """Turn bad input into one message and a non-zero exit, with no traceback."""
    try:
        yield
    except BrokenPipeError:  # as after `| head`; Python would fail again on its last flush
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f'error: {error}')
    except KeyboardInterrupt:
        sys.exit(130)
    from torch import distributed

    if distributed.is_available() and distributed.is_initialized():
        # A gloo thread that frees its last tensors while Python shuts down aborts the process. So
        # let those finish, and drop the Runner, whose model keeps the group's threads alive.
        distributed.barrier()
        gc.collect()
        distributed.destroy_process_group()
