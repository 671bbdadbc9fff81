"""Ending a job cleanly when its disk fills or one of its processes dies."""

import errno
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Set by our launcher to its process ID, for the processes that it starts.
LAUNCHER_PID = 'MMAFF_LAUNCHER_PID'
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
#: gloo has no exception class for it.
_LOST_PEER = re.compile('Connection (closed|reset) by peer')


@contextmanager
def explaining_failures(work_dir: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(
            error.errno,
            f'{error.filename or work_dir}: cannot be written ({error.strerror}). Saved '
            'checkpoints are intact: make room, then repeat `mmaff run`, or train with --resume',
        ) from error
    except RuntimeError as error:
        if not _LOST_PEER.search(str(error)):
            raise
        raise ConnectionError('another process of this job has ended') from error


def end_with_parent(parent: int) -> None:
    """An orphan would train on unseen, or wait for ever, and keep the work directory locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def start_worker(initialize: Callable[[int], None] | None, worker: int) -> None:
    """A loader's ``worker_init_fn``. torch's own watch can block on a full pipe."""
    end_with_parent(os.getppid())
    if initialize is not None:
        initialize(worker)
