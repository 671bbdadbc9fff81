"""Training-mode batch norm in which a body may count several times."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from .bodies import Bodies


def _rows(x: Tensor) -> Tensor:
    """View each (body, channel) as a channel of its own, to use the native kernels per body."""
    return x.view(1, x.shape[0] * x.shape[1], -1)


def _row_sums(g: Tensor, x: Tensor, center: Tensor) -> tuple[Tensor, Tensor]:
    """Sums of ``g`` and of ``g * (x - center)`` per body and channel, in ``center``'s type.

    Batch norm's native backward reduction gives both in one pass, and accumulates half-precision
    input in float32 without copying it.
    """
    ones = torch.ones_like(center).view(-1)
    _, products, sums = torch.ops.aten.native_batch_norm_backward(
        _rows(g), _rows(x), ones, None, None, center.view(-1), ones, True, 0.0, [False, True, True]
    )
    return sums.view_as(center), products.view_as(center)


class _WeightedBatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        offset: Tensor | None,
        share: Tensor,
        eps: float,
    ) -> tuple[Tensor, Tensor, Tensor]:
        size = math.prod(x.shape[2:])
        sums, squares = _row_sums(x, x, weight.new_zeros(x.shape[:2]))
        mean = (sums * share).sum(dim=0)
        within = squares.sub_(sums.square(), alpha=1 / size).clamp_min_(0)
        between = sums.sub_(mean, alpha=size)
        var = within.addcmul_(between, between, value=1 / size).mul_(share).sum(dim=0)
        ctx.save_for_backward(x, weight, mean, (var + eps).rsqrt_(), share)
        ctx.mark_non_differentiable(mean, var)
        ctx.set_materialize_grads(False)
        return F.batch_norm(x, mean, var, weight, bias, eps=eps), mean, var

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        # g is already summed over a body's copies, so with s = copies / count:
        #   dx = weight / std * (g - s * (sum(g) + xhat * sum(g * xhat)))
        x, weight, mean, inv_std, share = ctx.saved_tensors
        g = g.contiguous()
        sums, products = _row_sums(g, x, mean.expand(len(x), -1).contiguous())
        d_bias = sums.sum(dim=0)
        d_weight = products.sum(dim=0) * inv_std
        scale = weight * inv_std
        # As scale * (g - center) + shift - slope * x. The first part is one native pass, so that in
        # bf16 a large mean of g cancels before anything is rounded.
        slope = (share * (scale * inv_std * d_weight)).to(x.dtype)
        center, shift = (share * d_bias).view(-1), (slope * mean).view(-1)
        half = torch.full_like(shift, 0.5)  # variance + eps = 1
        scale = scale.expand(len(x), -1).reshape(-1)
        dx = F.batch_norm(_rows(g), center, half, scale, shift, eps=0.5)
        dx = dx.addcmul_(_rows(x), slope.view(-1, 1), value=-1).view_as(x)
        d_offset = torch.zeros_like(d_bias) if ctx.needs_input_grad[3] else None
        return dx, d_weight, d_bias, d_offset, None, None


def weighted_batch_norm(
    x: Tensor, weight: Tensor, bias: Tensor, offset: Tensor | None, bodies: Bodies, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise ``x + offset``, (B, C, ...), as if each body stood ``bodies.copies`` times.

    The per-channel ``offset`` (the bias of the layer before) cancels, so it is never added to
    ``x``: it only moves the running mean, and its gradient is zero.

    Returns:
        The result, and the mean and variance of ``x``.
    """
    share = bodies.copies.to(weight.dtype)[:, None] / (bodies.total * math.prod(x.shape[2:]))
    return _WeightedBatchNorm.apply(x.contiguous(), weight, bias, offset, share, eps)
