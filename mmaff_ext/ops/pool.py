"""TA's temporal max-pool."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from .tracing import is_traced


def _shifted(x: Tensor, step: int, fill: float) -> Tensor:
    """``x`` one frame later (``step`` 1) or earlier (-1), as one long copy."""
    y = x.flatten(1).roll(step, dims=1).view_as(x)
    y[..., min(step, 0)] = fill
    return y


def _where_positive(g: Tensor, condition: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward(g, condition, 0)


def _max_of_three(x: Tensor, stride: int) -> Tensor:
    best = _shifted(x, 1, -torch.inf).clamp_min_(x).clamp_min_(_shifted(x, -1, -torch.inf))
    return best[..., ::stride].contiguous()


class _MaxOfThree(torch.autograd.Function):
    """A CPU's native pool is slow, and the winners that it records take twice the memory."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x)
        ctx.stride = stride
        return _max_of_three(x, stride)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, None]:
        (x,) = ctx.saved_tensors
        if ctx.stride > 1:
            g = torch.zeros_like(x).slice_scatter(g, dim=3, step=ctx.stride)
        before, after = _shifted(x, 1, -torch.inf), _shifted(x, -1, -torch.inf)
        best = torch.maximum(before, x)
        # Of equal neighbours, one wins.
        not_after = _where_positive(g, torch.sub(best, after, out=after))
        own = _where_positive(not_after, best.sub_(before))
        to_after = _shifted(g - not_after, 1, 0)
        return to_after.add_(_shifted(not_after.sub_(own), -1, 0)).add_(own), None


def temporal_max_pool(x: Tensor, stride: int) -> Tensor:
    """The maximum of each three frames of (B, C, V, T), centred on every ``stride``-th frame."""
    if x.is_cpu and not is_traced():
        return _MaxOfThree.apply(x, stride)
    y = F.max_pool1d(x.flatten(1, 2), 3, stride, 1)
    return y.view(*x.shape[:3], y.shape[2])
