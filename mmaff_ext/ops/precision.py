"""Choosing the type that activations are computed in."""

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
