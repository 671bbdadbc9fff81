"""Starting several processes with torchrun."""

import os
import signal
from collections.abc import Sequence

import torch
from torch.distributed import DistNetworkError
from torch.distributed.elastic.multiprocessing.api import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import parse_args, run

from ..errors import InputError
from .failures import LAUNCHER_PID

#: Ports that the system picks, so that jobs on one machine cannot clash.
_THIS_MACHINE = ['--rdzv-backend=c10d', '--rdzv-endpoint=127.0.0.1:0', '--local-addr=127.0.0.1']
_STOP_SIGNALS = ('SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT')


def torchrun(arguments: Sequence[str]) -> None:
    """Run ``torchrun ARGUMENTS``, on this machine alone unless they give a ``--master-port``.

    A process that fails has printed its own reason.
    """
    has_port = any(argument.startswith('--master-port') for argument in arguments)
    options = parse_args([*([] if has_port else _THIS_MACHINE), *arguments])
    if options.nproc_per_node.isdecimal():
        processes, gpus = int(options.nproc_per_node), torch.cuda.device_count()
        if 0 < gpus < processes:
            raise InputError(f'{processes} processes need a GPU each, but there are only {gpus}')
        if not gpus:  # torchrun would give each process one thread, however many cores there are
            threads = torch.get_num_threads() // max(processes, 1)
            os.environ.setdefault('OMP_NUM_THREADS', str(max(threads, 1)))
    # torchrun leaves its signal handlers behind.
    handlers = {s: signal.getsignal(s) for s in signal.Signals if s.name in _STOP_SIGNALS}
    os.environ[LAUNCHER_PID] = str(os.getpid())
    try:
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
        del os.environ[LAUNCHER_PID]
        for number, handler in handlers.items():
            if signal.getsignal(number) != handler:
                signal.signal(number, handler)
