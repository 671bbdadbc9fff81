"""Choosing the type that activations are computed in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

PRECISIONS = ('auto', 'float32', 'bfloat16')


def has_native_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself; emulated, it is slower than float32."""
    if device.type == 'cuda':
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == 'cpu' and torch.cpu._is_avx512_bf16_supported()


def compute_dtype(precision: str, parameter: Tensor) -> torch.dtype:
    """The activations' type for a model that holds ``parameter``, whatever autocast says.

    It is never float16, in which SAGC's initial scale of 1e-6 is subnormal. A model cast to
    another type keeps that type.
    """
    if parameter.dtype != torch.float32 or precision == 'float32':
        return parameter.dtype
    half = precision == 'bfloat16' or has_native_bf16(parameter.device)
    return torch.bfloat16 if half else torch.float32


@contextmanager
def full_float32() -> Iterator[None]:
    """Keep float32 products from being rounded to TF32 or bf16 inside the block.

    Each library has its own switch, which overrides ``torch.backends.fp32_precision``. The older
    ``allow_tf32`` flags do not.
    """
    backends: Any = torch.backends
    switches = [backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul]
    switches += [backends.mkldnn.conv, backends.mkldnn.matmul]
    before = [switch.fp32_precision for switch in switches]
    try:
        for switch in switches:
            switch.fp32_precision = 'ieee'
        yield
    finally:
        for switch, value in zip(switches, before, strict=True):
            switch.fp32_precision = 'none'  # so it follows the general switch again, if it did
            if switch.fp32_precision != value:
                switch.fp32_precision = value
