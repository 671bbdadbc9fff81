"""Batch norm in which a body may count several times, with the addition and ReLU after it."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from . import gpu
from .bodies import Bodies
from .dispatch import kernels_for
from .pool import sum_body
from .tracing import is_traced


class Scaling(NamedTuple):
    """(x - mean) / sqrt(var + eps) * weight + bias, per channel."""

    mean: Tensor
    var: Tensor
    weight: Tensor
    bias: Tensor
    eps: float


def normalize(
    x: Tensor, by: Scaling, add: Tensor | None = None, relu: bool = False, inplace: bool = False
) -> Tensor:
    """Scale (B, V, T, C) features with fixed statistics, add ``add``, and rectify.

    With ``inplace``, ``x`` may be overwritten if no gradient is recorded.
    """
    if not torch.is_grad_enabled() and (fast := kernels_for(x)):
        if any(part.shape != x.shape[3:] for part in by[:4]):
            raise ValueError(f'features of shape {tuple(x.shape)} do not fit the batch norm')
        return fast.norm.normalize(x, by, add, relu, inplace)
    if is_traced() and x.dtype == by.var.dtype:  # ONNX's batch norm is slow with channels last
        scale = by.weight / (by.var + by.eps).sqrt()
        y = x * scale + (by.bias - by.mean * scale)
    else:
        y = F.batch_norm(x.flatten(0, 2), by.mean, by.var, by.weight, by.bias, eps=by.eps)
        y = y.view_as(x)
    y = y if add is None else y.add_(add)
    return y.relu_() if relu else y


def _moments(x: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
    if fast := kernels_for(x):
        return fast.norm.moments(x, share)
    size = x.shape[1] * x.shape[2]
    if x.dtype == share.dtype:
        within, means = torch.var_mean(x, dim=(1, 2), correction=0)
    else:  # var_mean would round its results to bf16
        means = x.mean(dim=(1, 2), dtype=share.dtype)
        squares = torch.linalg.vector_norm(x, dim=(1, 2), dtype=share.dtype).square_().div_(size)
        within = squares.addcmul_(means, means, value=-1).clamp_min_(0)
    share = share * size
    mean = (means * share).sum(dim=0)
    between = means.sub_(mean)
    return mean, within.addcmul_(between, between).mul_(share).sum(dim=0)


def _gradients(
    g: Tensor, x: Tensor, y: Tensor | None, share: Tensor, by: Scaling, relu: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Those of x, the weight, the bias, and the sum before the ReLU.

    g is already summed over a body's copies, so with s = copies / count::

        dx = weight / std * (g - s * (sum(g) + xhat * sum(g * xhat)))
    """
    if fast := kernels_for(x):
        return fast.norm.gradients(g, x, y, share, by, relu)
    if relu:
        g = torch.ops.aten.threshold_backward(g, normalize(x, by) if y is None else y, 0)
    inv_std = (by.var + by.eps).rsqrt_()
    # Batch norm's own reduction gives both sums in one pass, in float32.
    _, d_weight, d_bias = torch.ops.aten.native_batch_norm_backward(
        g.flatten(0, 2),
        x.flatten(0, 2),
        by.weight,
        None,
        None,
        by.mean,
        inv_std,
        True,
        0.0,
        [False, True, True],
    )
    scale, share = by.weight * inv_std, share[:, None, None]
    slope = (share * (scale * inv_std * d_weight)).to(x.dtype)
    # In bf16, a large mean of g cancels before anything is rounded.
    shift = slope * by.mean - share * (scale * d_bias)
    d_x = torch.addcmul(shift, g, scale, out=torch.empty_like(x))
    return d_x.addcmul_(x, slope, value=-1), d_weight, d_bias, g


class _WeightedBatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        offset: Tensor | None,
        add: Tensor | None,
        share: Tensor,
        eps: float,
        relu: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        mean, var = (moment.to(weight.dtype) for moment in _moments(x, share))
        # Detached, it is no view, and callers may change it in place.
        y = normalize(x, Scaling(mean, var, weight, bias, eps), add, relu).detach()
        ctx.eps, ctx.relu, ctx.per_body = eps, relu, add is not None and add.shape != x.shape
        # Without `add`, x tells where the ReLU passes.
        kept = y if relu and add is not None else None
        ctx.save_for_backward(x, kept, share, mean, var, weight, bias)
        ctx.mark_non_differentiable(mean, var)
        ctx.set_materialize_grads(False)
        return y, mean, var

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        x, y, share, mean, var, weight, bias = ctx.saved_tensors
        by = Scaling(mean, var, weight, bias, ctx.eps)
        d_x, d_weight, d_bias, d_sum = _gradients(g.contiguous(), x, y, share, by, ctx.relu)
        if ctx.per_body:
            d_sum = sum_body(d_sum)
        d_offset = torch.zeros_like(d_bias) if ctx.needs_input_grad[3] else None
        d_add = d_sum if ctx.needs_input_grad[4] else None
        return d_x, d_weight, d_bias, d_offset, d_add, None, None, None


def weighted_batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    offset: Tensor | None,
    bodies: Bodies,
    eps: float,
    add: Tensor | None = None,
    relu: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise ``x + offset``, (B, V, T, C), as if each body stood ``bodies.copies`` times.

    The per-channel ``offset`` (the bias of the layer before) cancels, so it is never added to
    ``x``: it only moves the running mean, and its gradient is zero. ``add`` is shaped like ``x``,
    or (B, 1, 1, C).

    Returns:
        The result, and the mean and variance of ``x``.
    """
    share = bodies.share(x.shape[1] * x.shape[2], torch.promote_types(x.dtype, torch.float32))
    return _WeightedBatchNorm.apply(x.contiguous(), weight, bias, offset, add, share, eps, relu)


@torch.no_grad()
def track_statistics(
    norm: Any, mean: Tensor, var: Tensor, offset: Tensor | None, count: int
) -> None:
    """Move a batch norm's running statistics toward those of ``count`` values plus ``offset``."""
    if gpu.supports(mean):
        return gpu.norm.track(norm, mean, var, offset, count)
    batches = norm.num_batches_tracked.add_(1)
    rate = 1 / batches.to(mean.dtype) if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_(mean if offset is None else mean + offset, rate)
    norm.running_var.lerp_(var * (count / (count - 1)), rate)
