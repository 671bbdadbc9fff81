"""The convolutions, pool and batch norm that SAGC and TAFF are made of.

All layers take (bodies, joints, frames, channels).
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .. import ops
from ..ops import Bodies, Scaling, gpu
from .parts import call, is_stock, takes_bodies


class Pointwise(nn.Linear):
    """A 1x1 convolution on every ``stride``-th frame.

    It may hold ``parts`` of equal width side by side, each Kaiming-initialised.
    """

    def __init__(
        self, in_channels: int, out_channels: int, *, stride: int = 1, parts: int = 1
    ) -> None:
        super().__init__(in_channels, out_channels)
        self.stride, self.parts = stride, parts
        nn.init.normal_(self.weight, std=math.sqrt(2 * parts / out_channels))
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor, *, bias: bool = True) -> Tensor:
        return ops.pointwise(x, self.weight, self.bias if bias else None, self.stride)


class TemporalConv(nn.Conv2d):
    """A convolution along frames."""

    def __init__(self, channels: int, size: int, *, stride: int = 1, dilation: int = 1) -> None:
        padding = dilation * (size // 2)
        super().__init__(channels, channels, (1, size), (1, stride), (0, padding), (1, dilation))
        assert self.bias is not None
        nn.init.kaiming_normal_(self.weight, mode='fan_out')
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor, *, bias: bool = True) -> Tensor:
        options = self.stride[1], self.dilation[1]
        return ops.convolve(x, self.weight, self.bias if bias else None, *options)


class TemporalMaxPool(nn.Module):
    """The maximum of each three frames."""

    def __init__(self, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        return ops.temporal_max_pool(x, self.stride)


class Unnormalized(NamedTuple):
    """``values + bias``. The norm absorbs the bias for nothing, and may overwrite the values."""

    values: Tensor
    bias: Tensor | None = None


class BodyNorm(nn.BatchNorm1d):
    """Batch norm over distinct bodies, each counted as often as it occurs."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(self, x: Tensor, bodies: Bodies) -> Tensor:  # type: ignore[override]
        return self.fused(Unnormalized(x.clone(memory_format=torch.contiguous_format)), bodies)

    def fused(
        self, x: Unnormalized, bodies: Bodies, add: Tensor | None = None, relu: bool = False
    ) -> Tensor:
        """The norm, ``add`` and the ReLU in one pass over memory."""
        y, by = self._learn(x, bodies, add, relu) if self.training else self._infer(x, add, relu)
        if relu and add is None and not gpu.supports(y):  # the next layer need not store it
            return ops.recomputable(y, partial(ops.normalize, x.values, by, relu=True))
        return y

    def _infer(self, x: Unnormalized, add: Tensor | None, relu: bool) -> tuple[Tensor, Scaling]:
        by = Scaling(self.running_mean, self.running_var, self.weight, self.bias, self.eps)
        if x.bias is not None and torch.is_grad_enabled():
            by = by._replace(bias=by.bias + x.bias * by.weight * (by.var + by.eps).rsqrt())
        elif x.bias is not None:  # the same in one step, but a mean gets no gradient
            by = by._replace(mean=by.mean - x.bias)
        return ops.normalize(x.values, by, add, relu, inplace=True), by

    def _learn(
        self, x: Unnormalized, bodies: Bodies, add: Tensor | None, relu: bool
    ) -> tuple[Tensor, Scaling]:
        count = bodies.total * x.values.shape[1] * x.values.shape[2]
        if count < 2:
            raise ValueError('batch norm needs at least two bodies in a training batch')
        y, mean, var = ops.weighted_batch_norm(
            x.values, self.weight, self.bias, x.bias, bodies, self.eps, add, relu
        )
        ops.track_statistics(self, mean, var, x.bias, count)
        return y, Scaling(mean, var, self.weight, self.bias, self.eps)


def before_norm(layer: nn.Module, x: Tensor, bodies: Bodies) -> Unnormalized:
    """``layer(x)``, for :func:`normalize`."""
    if not is_stock(layer):
        return Unnormalized(call(layer, x, bodies).clone())
    if isinstance(layer, Pointwise | TemporalConv):
        return Unnormalized(layer(x, bias=False), layer.bias)
    return Unnormalized(layer(x, bodies) if takes_bodies(layer) else layer(x))


def concatenate(parts: Sequence[Unnormalized]) -> Unnormalized:
    """Along the channels."""
    values = torch.cat([part.values for part in parts], dim=3)
    like = next((part.bias for part in parts if part.bias is not None), None)
    if like is None:
        return Unnormalized(values)
    biases = [like.new_zeros(x.shape[3]) if bias is None else bias for x, bias in parts]
    return Unnormalized(values, torch.cat(biases))


def normalize(
    norm: nn.Module, x: Unnormalized, bodies: Bodies, add: Tensor | None = None, relu: bool = False
) -> Tensor:
    """``norm(x) + add``, then a ReLU if asked."""
    if isinstance(norm, BodyNorm) and is_stock(norm):
        return norm.fused(x, bodies, add, relu)
    y = call(norm, x.values if x.bias is None else x.values + x.bias.to(x.values.dtype), bodies)
    y = y if add is None else y + add
    return y.relu() if relu else y


class Projection(nn.Module):
    """A 1x1 convolution, batch norm and, if asked, a ReLU."""

    fuses_addition = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        stride: int = 1,
        parts: int = 1,
        relu: bool = False,
    ) -> None:
        super().__init__()
        self.conv = Pointwise(in_channels, out_channels, stride=stride, parts=parts)
        self.norm = BodyNorm(out_channels)
        self.relu = relu

    def forward(self, x: Tensor, bodies: Bodies, add: Tensor | None = None) -> Tensor:
        return normalize(self.norm, before_norm(self.conv, x, bodies), bodies, add, self.relu)


def mean_of_body(x: Tensor) -> Tensor:
    """(B, V, T, C) to (B, 1, 1, C), in float32 at least."""
    return ops.sum_body(x) / x.shape[1] / x.shape[2]


def to_slots(x: Tensor, bodies: Bodies, dtype: torch.dtype, *, pool: bool) -> Tensor:
    """(B, V, T, C) to MMAction2's (N, M, C, T, V), or to its mean, (N, M, C, 1, 1)."""
    x = mean_of_body(x) if pool else x
    return bodies.unpack(x.transpose(1, 3).contiguous().to(dtype))
