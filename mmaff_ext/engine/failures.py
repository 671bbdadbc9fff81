"""Ending a job cleanly when its disk fills or one of its processes dies."""

import errno
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from unittest.mock import patch

#: Set by our launcher, for the processes that it starts.
_LAUNCHER_PORT = 'MMAFF_LAUNCHER_PORT'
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


def _end_after(wait: Callable[[], None]) -> None:
    """An orphan would train on unseen, or wait for ever, and keep the work directory locked."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def watched_by_ranks() -> Iterator[None]:
    """Hold a local port, which the system closes however this launcher ends.

    A rank cannot go by its parent: on Windows that is a virtual environment's redirector.
    """
    server = socket.create_server(('127.0.0.1', 0), backlog=socket.SOMAXCONN)
    with server, patch.dict(os.environ, {_LAUNCHER_PORT: str(server.getsockname()[1])}):
        yield


def end_with_launcher() -> None:
    def wait() -> None:
        with suppress(OSError), socket.create_connection(('127.0.0.1', int(port)), None) as line:
            line.recv(1)  # it is never accepted, and is reset when the port closes

    if port := os.environ.pop(_LAUNCHER_PORT, ''):
        _end_after(wait)


def end_with_parent() -> None:
    parent = os.getppid()

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)

    _end_after(wait)


def start_worker(initialize: Callable[[int], None] | None, worker: int) -> None:
    """A loader's ``worker_init_fn``. torch's own watch can block on a full pipe."""
    end_with_parent()
    if initialize is not None:
        initialize(worker)
