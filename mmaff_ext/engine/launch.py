"""Starting several processes with torchrun."""

import os
from collections.abc import Sequence

import torch
from torch.distributed.elastic.multiprocessing.api import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import parse_args, run

from ..errors import InputError


def torchrun(arguments: Sequence[str]) -> None:
    """Run ``torchrun ARGUMENTS``. A process that fails has printed its own reason."""
    options = parse_args(list(arguments))
    if options.nproc_per_node.isdecimal():
        processes, gpus = int(options.nproc_per_node), torch.cuda.device_count()
        if 0 < gpus < processes:
            raise InputError(f'{processes} processes need a GPU each, but there are only {gpus}')
        if not gpus:  # torchrun would give each process one thread, however many cores there are
            threads = torch.get_num_threads() // max(processes, 1)
            os.environ.setdefault('OMP_NUM_THREADS', str(max(threads, 1)))
    try:
        run(options)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise ChildProcessError(f'process {rank} ended with status {failure.exitcode}') from error
    except SignalException as error:
        raise KeyboardInterrupt from error
