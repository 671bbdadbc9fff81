"""MMEngine picks its device once, on import, and takes every GPU to have NCCL."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from mmengine.device import get_device, utils
from torch import distributed

_LOCAL_RANKS = {
    'pytorch': 'LOCAL_RANK',
    'slurm': 'SLURM_LOCALID',
    'mpi': 'OMPI_COMM_WORLD_LOCAL_RANK',
}


def local_rank(launcher: str) -> int:
    """This process's number on its machine, which MMEngine takes as that of its GPU."""
    return int(os.environ.get(_LOCAL_RANKS.get(launcher, ''), 0))


@contextmanager
def mmengine_on(device: torch.device) -> Iterator[None]:
    """Off CUDA, its launchers would still select a GPU, and its logs query them all."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(utils, 'DEVICE', device.type))
        if device.type == 'cuda':
            stack.enter_context(torch.cuda.device(device))
        else:
            stack.enter_context(patch('torch.cuda.is_available', lambda: False))
            stack.enter_context(patch('torch.cuda.set_device', lambda _: None))
        yield


def process_group_options(dist_cfg: dict[str, Any], launcher: str) -> dict[str, Any]:
    """``env_cfg.dist_cfg``, with gloo where NCCL cannot serve, as on a CPU or on Windows.

    NCCL is given its device, or each ``barrier()`` warns that it has to guess.
    """
    device = get_device()
    if dist_cfg.get('backend', 'nccl') != 'nccl' or device not in ('cpu', 'cuda'):
        return dist_cfg
    if device == 'cuda' and distributed.is_nccl_available():
        return {**dist_cfg, 'device_id': torch.device('cuda', local_rank(launcher))}
    return {**dist_cfg, 'backend': 'gloo'}
