"""The 1x1 convolution and batch norm that SAGC and TAFF are made of.

All layers take (bodies, joints, frames, channels).
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from ..ops import Bodies, Scaling, normalize, pointwise, remade, sum_frames, weighted_batch_norm


def every_nth_frame(x: Tensor, stride: int) -> Tensor:
    return x if stride == 1 else x[:, :, ::stride].contiguous()


class Pointwise(nn.Linear):
    """A 1x1 convolution, or ``parts`` of equal width side by side, each Kaiming-initialised."""

    def __init__(self, in_channels: int, out_channels: int, *, parts: int = 1) -> None:
        super().__init__(in_channels, out_channels)
        nn.init.normal_(self.weight, std=math.sqrt(2 * parts / out_channels))
        nn.init.zeros_(self.bias)


class BodyNorm(nn.BatchNorm1d):
    """Batch norm over distinct bodies, each counted as often as it occurs."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(  # type: ignore[override]
        self,
        x: Tensor,
        bodies: Bodies,
        offset: Tensor | None = None,
        *,
        add: Tensor | None = None,
        relu: bool = False,
    ) -> Tensor:
        """Normalise ``x + offset``, where ``offset`` is the bias that the last layer left out.

        ``add`` and the ReLU follow in the same pass over memory. Inference may overwrite ``x``.
        """
        return self.with_scaling(x, bodies, offset, add, relu)[0]

    def with_scaling(
        self, x: Tensor, bodies: Bodies, offset: Tensor | None, add: Tensor | None, relu: bool
    ) -> tuple[Tensor, Scaling]:
        """The result, and the scaling that made it."""
        weight, bias = self.weight, self.bias
        if not self.training:
            by = Scaling(self.running_mean, self.running_var, weight, bias, self.eps)
            if offset is not None and torch.is_grad_enabled():
                by = by._replace(bias=bias + offset * weight * (by.var + by.eps).rsqrt())
            elif offset is not None:  # the same in one step, but a mean gets no gradient
                by = by._replace(mean=by.mean - offset)
            return normalize(x, by, add, relu, inplace=True), by
        count = bodies.total * x.shape[1] * x.shape[2]
        if count < 2:
            raise ValueError('batch norm needs at least two bodies in a training batch')
        y, mean, var = weighted_batch_norm(x, weight, bias, offset, bodies, self.eps, add, relu)
        with torch.no_grad():
            batches = self.num_batches_tracked.add_(1)
            rate = 1 / batches.to(mean.dtype) if self.momentum is None else self.momentum
            self.running_mean.lerp_(mean if offset is None else mean + offset, rate)
            self.running_var.lerp_(var * (count / (count - 1)), rate)
        return y, Scaling(mean, var, weight, bias, self.eps)


class Projection(nn.Module):
    """A 1x1 convolution on every ``stride``-th frame, then batch norm."""

    def __init__(
        self, in_channels: int, out_channels: int, *, stride: int = 1, parts: int = 1
    ) -> None:
        super().__init__()
        self.stride = stride
        self.conv = Pointwise(in_channels, out_channels, parts=parts)
        self.norm = BodyNorm(out_channels)

    def _product(self, x: Tensor) -> Tensor:
        return pointwise(every_nth_frame(x, self.stride), self.conv.weight)

    def forward(self, x: Tensor, bodies: Bodies, add: Tensor | None = None) -> Tensor:
        return self.norm(self._product(x), bodies, self.conv.bias, add=add)

    @contextmanager
    def rectified(self, x: Tensor, bodies: Bodies) -> Iterator[Tensor]:
        """ReLU of the result. The layers that read it inside the block do not store it."""
        product = self._product(x)
        y, by = self.norm.with_scaling(product, bodies, self.conv.bias, None, True)
        with remade(y, partial(normalize, product, by, relu=True)):
            yield y


def mean_of_body(x: Tensor) -> Tensor:
    """(B, V, T, C) to (B, 1, 1, C), in float32 at least."""
    return sum_frames(x).mean(dim=1)[:, None, None] / x.shape[2]


def to_slots(x: Tensor, bodies: Bodies, dtype: torch.dtype, *, pool: bool) -> Tensor:
    """(B, V, T, C) to MMAction2's (N, M, C, T, V), or to its mean, (N, M, C, 1, 1)."""
    x = mean_of_body(x) if pool else x
    return bodies.unpack(x.transpose(1, 3).contiguous().to(dtype))
