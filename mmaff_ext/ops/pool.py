"""Pooling over frames."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from .dispatch import kernels_for
from .recompute import reading


class _MaxOfThree(torch.autograd.Function):
    """A CPU's native pool is slow, and the winners that it records take twice the memory."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x)
        ctx.stride, ctx.fast = stride, kernels_for(x)
        return ctx.fast.pool.max_of_three(x, stride)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, None]:
        (x,) = ctx.saved_tensors
        return ctx.fast.pool.max_of_three_backward(g.contiguous(), x, ctx.stride), None


def temporal_max_pool(x: Tensor, stride: int) -> Tensor:
    """The maximum of each three frames of (B, V, T, C), centred on every ``stride``-th frame."""
    with reading(x):
        if kernels_for(x):
            return _MaxOfThree.apply(x, stride)
        return F.max_pool2d(x.permute(0, 3, 1, 2), (1, 3), (1, stride), (0, 1)).permute(0, 2, 3, 1)


class _SumFrames(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.shape, ctx.dtype = x.shape, x.dtype
        return kernels_for(x).sums.sum_frames(x)

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> Tensor:
        return g.to(ctx.dtype)[:, :, None].expand(ctx.shape)


def sum_frames(x: Tensor) -> Tensor:
    """(B, V, T, C) to (B, V, C), in float32 at least."""
    if kernels_for(x):
        return _SumFrames.apply(x.contiguous())
    return x.sum(dim=2, dtype=torch.promote_types(x.dtype, torch.float32))


def sum_body(x: Tensor) -> Tensor:
    """(B, V, T, C) to (B, 1, 1, C), in float32 at least."""
    return sum_frames(x).sum(dim=1)[:, None, None]
