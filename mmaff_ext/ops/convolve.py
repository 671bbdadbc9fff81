"""The 1x1 convolution, and the one along frames."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F

from .tracing import is_traced


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None, *options: Any) -> Tensor:
    """``F.conv2d`` on (B, V, T, C) features, in their type. Libraries take this order as it is."""
    bias = bias if bias is None else bias.to(x.dtype)
    y = F.conv2d(x.permute(0, 3, 1, 2), weight.to(x.dtype), bias, *options)
    return y.permute(0, 2, 3, 1).contiguous()


def pointwise(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Map (B, V, T, I) to (B, V, T, O) with an (O, I) weight, in the type of ``x``."""
    # On AMD's CPUs, convolutions (oneDNN) are twice as fast as float32 matrix products (MKL).
    if x.is_cpu and not is_traced() and x.shape[2] > 1:
        return convolve(x, weight[..., None, None], bias)
    return F.linear(x, weight.to(x.dtype), bias if bias is None else bias.to(x.dtype))
