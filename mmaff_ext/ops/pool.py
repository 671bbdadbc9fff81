"""TA's temporal max-pool."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F


def _shifted(x: Tensor, step: int, fill: float) -> Tensor:
    """``x`` one frame later (``step`` 1) or earlier (-1), as one long copy."""
    y = x.flatten(1).roll(step, dims=1).view_as(x)
    y[..., min(step, 0)] = fill
    return y


def _where_positive(g: Tensor, condition: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward(g, condition, 0)


class _MaxOfThree(torch.autograd.Function):
    """The CPU's native pool is not vectorised along the innermost axis; this is."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        before, after = _shifted(x, 1, -torch.inf), _shifted(x, -1, -torch.inf)
        best = torch.maximum(before, x)
        y = torch.maximum(best, after)
        ctx.save_for_backward(best.sub_(before), after.sub_(y).neg_())
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> Tensor:
        # Each is positive where that neighbour is smaller than its rival; a tie has one winner.
        lead_on_before, lead_on_after = ctx.saved_tensors
        not_after = _where_positive(g, lead_on_after)
        own = _where_positive(not_after, lead_on_before)
        to_after = _shifted(g - not_after, 1, 0)
        return to_after.add_(_shifted(not_after.sub_(own), -1, 0)).add_(own)


def temporal_max_pool(x: Tensor, stride: int) -> Tensor:
    """The maximum of each three frames of (B, C, V, T), centred on every ``stride``-th frame."""
    if not x.is_cpu:
        return F.max_pool2d(x, (1, 3), (1, stride), (0, 1))
    y = _MaxOfThree.apply(x)
    return y if stride == 1 else y[..., ::stride]
