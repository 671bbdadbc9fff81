"""The 1x1 convolution, and the one along frames."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from . import gpu, kernels
from .recompute import reading
from .tracing import is_traced


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    bias = bias if bias is None else bias.to(x.dtype)
    y = F.conv2d(x.permute(0, 3, 1, 2), weight.to(x.dtype), bias, *options)
    return y.permute(0, 2, 3, 1).contiguous()


def _suits_gpu(x: Tensor, weight: Tensor) -> bool:
    return gpu.supports(x) and gpu.convolve.suits(x, weight)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, dilation: int) -> Tensor:
    """(B, V, T, I) features by an (O, I, 1, K) weight, centred on every ``stride``-th frame.

    It computes in the type of ``x``. Libraries take this order as it is.
    """
    if _suits_gpu(x, weight):
        return gpu.convolve.Convolve.apply(x, weight.squeeze(2), bias, stride, dilation)
    padding = dilation * (int(weight.shape[3]) // 2)
    with reading(x):
        return _convolve(x, weight, bias, (1, stride), (0, padding), (1, dilation))


def _has_frames(x: Tensor) -> bool:
    return x.ndim == 4 and x.shape[2] > 1


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # On AMD's CPUs, convolutions (oneDNN) are twice as fast as float32 matrix products (MKL).
    if x.is_cpu and not is_traced() and _has_frames(x):
        return _convolve(x, weight[..., None, None], bias)
    return F.linear(x, weight.to(x.dtype), bias if bias is None else bias.to(x.dtype))


class _Pointwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias).detach()  # no view, so callers may change it in place

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        g, (of_x, _, of_bias) = g.contiguous(), ctx.needs_input_grad
        of_weights = kernels.weights.gradients(g.flatten(0, 2), x.flatten(0, 2), of_bias)
        return _product(g, weight.T) if of_x else None, *of_weights


def pointwise(x: Tensor, weight: Tensor, bias: Tensor | None = None, stride: int = 1) -> Tensor:
    """Map (..., I) to (..., O) with an (O, I) weight, in the type of ``x``.

    A ``stride`` takes only every so many frames of (B, V, T, I).
    """
    if _suits_gpu(x, weight):
        return gpu.convolve.Convolve.apply(x, weight[..., None], bias, stride, 1)
    x = x if stride == 1 else x[:, :, ::stride].contiguous()
    learns = weight.requires_grad and torch.is_grad_enabled() and _has_frames(x)
    with reading(x):
        if learns and kernels.supports(x) and kernels.weights.suit(x):
            return _Pointwise.apply(x.contiguous(), weight, bias)
        return _product(x, weight, bias)
