"""The 1x1 convolution and batch norm that SAGC and TAFF are made of.

All layers take (bodies, channels, joints, frames).
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..ops import Bodies, pointwise, remade, weighted_batch_norm


def every_nth_frame(x: Tensor, stride: int) -> Tensor:
    return x if stride == 1 else x[..., ::stride].contiguous()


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
        self, x: Tensor, bodies: Bodies, offset: Tensor | None = None
    ) -> Tensor:
        """Normalise ``x + offset``, where ``offset`` is the bias that the last layer left out."""
        return self.with_recipe(x, bodies, offset)[0]

    def with_recipe(
        self, x: Tensor, bodies: Bodies, offset: Tensor | None
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        """The result, and a function that makes it again without updating any statistics."""
        if not self.training:
            mean, var = self.running_mean, self.running_var
            shift: Tensor = self.bias
            if offset is not None and torch.is_grad_enabled():
                shift = shift + offset * self.weight * (var + self.eps).rsqrt()
            elif offset is not None:  # the same in one step, but a mean gets no gradient
                mean = mean - offset
            recipe = partial(F.batch_norm, x, mean, var, self.weight, shift, eps=self.eps)
            return recipe(), recipe
        count = bodies.total * math.prod(x.shape[2:])
        if count < 2:
            raise ValueError('batch norm needs at least two bodies in a training batch')
        y, mean, var = weighted_batch_norm(x, self.weight, self.bias, offset, bodies, self.eps)
        with torch.no_grad():
            batches = self.num_batches_tracked.add_(1)
            rate = 1 / batches.to(mean.dtype) if self.momentum is None else self.momentum
            self.running_mean.lerp_(mean if offset is None else mean + offset, rate)
            self.running_var.lerp_(var * (count / (count - 1)), rate)
        return y, partial(F.batch_norm, x, mean, var, self.weight, self.bias, eps=self.eps)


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

    def forward(self, x: Tensor, bodies: Bodies) -> Tensor:
        return self.norm(self._product(x), bodies, self.conv.bias)

    @contextmanager
    def rectified(self, x: Tensor, bodies: Bodies) -> Iterator[Tensor]:
        """ReLU of the result. The layers that read it inside the block do not store it."""
        y, recipe = self.norm.with_recipe(self._product(x), bodies, self.conv.bias)
        with remade(y, lambda: recipe().relu_()):
            yield y.relu_()


def to_slots(x: Tensor, bodies: Bodies, dtype: torch.dtype, *, pool: bool) -> Tensor:
    """(B, C, V, T) to MMAction2's (N, M, C, T, V), or to its mean, (N, M, C, 1, 1)."""
    x = x.mean(dim=(2, 3), keepdim=True, dtype=dtype) if pool else x.transpose(2, 3).to(dtype)
    return bodies.unpack(x.contiguous())
