"""Starting several processes with torchrun."""

import logging
import os
import signal
from collections.abc import Sequence
from unittest.mock import patch

import torch
from torch.distributed import DistNetworkError
from torch.distributed.elastic.multiprocessing.api import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import parse_args, run

from .failures import watched_by_ranks

#: Ports that the system picks, so that jobs on one machine cannot clash.
_THIS_MACHINE = ['--rdzv-backend=c10d', '--rdzv-endpoint=127.0.0.1:0', '--local-addr=127.0.0.1']
_STOP_SIGNALS = ('SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT')
# It logs each process that it stops, also after Ctrl-C. The error below says what matters.
for _module in ('multiprocessing.api', 'agent.server.api'):
    logging.getLogger(f'torch.distributed.elastic.{_module}').setLevel(logging.CRITICAL)


def torchrun(arguments: Sequence[str]) -> None:
    """Run ``torchrun ARGUMENTS``, on this machine alone unless they give a ``--master-port``.

    A process that fails has printed its own reason.
    """
    has_port = any(argument.startswith('--master-port') for argument in arguments)
    options = parse_args([*([] if has_port else _THIS_MACHINE), *arguments])
    count = options.nproc_per_node
    # torchrun would give each process one thread, however many cores there are, and warn of it.
    threads = torch.get_num_threads() // max(int(count), 1) if count.isdecimal() else 1
    share = {'OMP_NUM_THREADS': os.environ.get('OMP_NUM_THREADS', str(max(threads, 1)))}
    # torchrun leaves its signal handlers behind.
    handlers = {s: signal.getsignal(s) for s in signal.Signals if s.name in _STOP_SIGNALS}
    try:
        with patch.dict(os.environ, share), watched_by_ranks():
            run(options)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise ChildProcessError(f'process {rank} ended with status {failure.exitcode}') from error
    except SignalException as error:
        raise KeyboardInterrupt from error
    except DistNetworkError as error:
        raise ConnectionError(
            f'{options.master_addr}:{options.master_port}: {str(error).splitlines()[0]}'
        ) from error
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) != handler:
                signal.signal(number, handler)
