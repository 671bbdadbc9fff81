"""Choosing the device, and saying why a GPU cannot be used."""

import os
import re
import warnings

import torch
from mmengine.device import get_device

from ..errors import InputError

_OR_CPU = 'To use the CPU, give --device cpu (to train.py and test.py: --cfg-options device=cpu)'
_OLDER_BUILD = "torch's cu126 build"
_NO_GPU = re.compile('Found no NVIDIA driver|No CUDA GPUs are available|is a stub library')


def _cause(error: Exception) -> str:
    return str(error).strip().partition('\n')[0].partition('. ')[0].rstrip('.')


def _check_driver() -> None:
    """``device_count()`` asks NVML, which also counts GPUs that this build of CUDA cannot use."""
    if torch.cuda.is_available():
        return
    if not (torch.cuda.device_count() or _has_broken_driver()):
        build = 'sees no GPU' if torch.backends.cuda.is_built() else 'was built without CUDA'
        raise InputError(f'device is cuda, but torch {torch.__version__} {build}')
    try:
        torch.cuda.init()
    except RuntimeError as error:
        code = re.search(r'Error \d+: .*', str(error))
        raise InputError(
            f'torch sees a GPU, but cannot use it: {code[0] if code else _cause(error)}. '
            f'Install an NVIDIA driver for '
            f'CUDA {torch.version.cuda}, or a torch for the driver that you have, such as '
            f'{_OLDER_BUILD}; after a driver update, restart the machine. {_OR_CPU}'
        ) from error


def _has_broken_driver() -> bool:
    """After a driver update, say, NVML counts no GPU, and only starting CUDA tells why."""
    if not torch.backends.cuda.is_built() or os.environ.get('CUDA_VISIBLE_DEVICES') in ('', '-1'):
        return False
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return not _NO_GPU.search(str(error))
    return False


def choose_device(name: str | None, processes: int | None = None) -> torch.device:
    """The device called ``name``; by default a GPU if torch sees one. It is not yet opened.

    Args:
        processes: How many processes of a distributed job are on this machine, if it is one.
    """
    if name is None:
        name = 'cuda' if torch.cuda.device_count() or _has_broken_driver() else get_device()
        if name == 'mps' and processes:  # no process group takes Apple's GPU
            name = 'cpu'
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f'device {name!r} cannot be used; name one such as cpu, cuda, cuda:1 or mps'
        ) from error
    if processes and (device.type == 'mps' or device.index is not None):
        raise InputError(f'device is {name!r}, but several processes need cpu or cuda')
    if device.type == 'cuda':
        _check_driver()
        gpus = torch.cuda.device_count()
        if (device.index or 0) >= gpus:
            raise InputError(f'device is {name!r}, but there are only {gpus} GPU(s), from cuda:0')
        if (processes or 1) > gpus:
            raise InputError(
                f'{processes} processes need a GPU each, but torch sees {gpus}; start fewer. '
                f'{_OR_CPU}'
            )
    return device


def _remedy(device: torch.device, error: Exception) -> str:
    if device.type != 'cuda':
        return _OR_CPU
    if 'no kernel image' not in str(error):
        return f'Free it, or choose another with CUDA_VISIBLE_DEVICES. {_OR_CPU}'
    major, minor = torch.cuda.get_device_capability(device)
    build = _OLDER_BUILD if (major, minor) < (7, 5) else 'a torch for a newer CUDA'
    return (
        f'This torch has no kernels for the {torch.cuda.get_device_name(device)} '
        f'(sm_{major}{minor}); install {build}. {_OR_CPU}'
    )


def check_usable(device: torch.device) -> None:
    """Run one kernel. A GPU that is too old for this build, or is full, passes all other checks."""
    with warnings.catch_warnings(action='ignore'):  # of every GPU that is too old, used or not
        try:
            torch.ones(1, device=device).add(1).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(
                f"device '{device}' cannot be used: {_cause(error)}. {_remedy(device, error)}"
            ) from error


def describe_device(device: torch.device, processes: int) -> str:
    name = f'{device} ({torch.cuda.get_device_name(device)})' if device.type == 'cuda' else device
    threads = torch.get_num_threads()
    return (
        f'{name}, {processes} process{"es" * (processes > 1)} '
        f'with {threads} thread{"s" * (threads > 1)}{" each" * (processes > 1)}'
    )
