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
    """The activations' type for a model that holds ``parameter``.

    ``'auto'`` follows autocast where that is on. A model cast to another type keeps that type.
    """
    device = parameter.device
    if parameter.dtype != torch.float32 or precision == 'float32':
        return parameter.dtype
    if precision == 'auto' and torch.is_autocast_enabled(device.type):
        return torch.get_autocast_dtype(device.type)
    return torch.bfloat16 if precision == 'bfloat16' or has_native_bf16(device) else torch.float32
