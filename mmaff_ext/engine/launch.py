"""Starting several processes with torchrun."""

import os
from collections.abc import Sequence

import torch
from torch.distributed.elastic.multiprocessing.api import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import parse_args, run


def torchrun(arguments: Sequence[str]) -> None:
    """Run ``torchrun ARGUMENTS``. A process that fails has printed its own reason."""
    options = parse_args(list(arguments))
    if not torch.cuda.is_available() and options.nproc_per_node.isdecimal():
        # torchrun would give each process one thread, however many cores there are.
        threads = torch.get_num_threads() // max(int(options.nproc_per_node), 1)
        os.environ.setdefault('OMP_NUM_THREADS', str(max(threads, 1)))
    try:
        run(options)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise ChildProcessError(f'process {rank} ended with status {failure.exitcode}') from error
    except SignalException as error:
        raise KeyboardInterrupt from error
