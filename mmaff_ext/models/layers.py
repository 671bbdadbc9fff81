"""The 1x1 convolution and batch norm that SAGC and TAFF are made of.

All layers take (bodies, channels, joints, frames).
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..ops import Bodies, pointwise, weighted_batch_norm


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
    momentum: float

    def forward(  # type: ignore[override]
        self, x: Tensor, bodies: Bodies, offset: Tensor | None = None
    ) -> Tensor:
        """Normalise ``x + offset``, where ``offset`` is the bias that the last layer left out."""
        if not self.training:
            shift: Tensor = self.bias
            if offset is not None:
                shift = shift + offset * self.weight * (self.running_var + self.eps).rsqrt()
            return F.batch_norm(
                x, self.running_mean, self.running_var, self.weight, shift, eps=self.eps
            )
        y, mean, var = weighted_batch_norm(x, self.weight, self.bias, offset, bodies, self.eps)
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(var, self.momentum)
            self.num_batches_tracked.add_(1)
        return y


class Projection(nn.Module):
    """A 1x1 convolution on every ``stride``-th frame, then batch norm."""

    def __init__(
        self, in_channels: int, out_channels: int, *, stride: int = 1, parts: int = 1
    ) -> None:
        super().__init__()
        self.stride = stride
        self.conv = Pointwise(in_channels, out_channels, parts=parts)
        self.norm = BodyNorm(out_channels)

    def forward(self, x: Tensor, bodies: Bodies) -> Tensor:
        x = every_nth_frame(x, self.stride)
        return self.norm(pointwise(x, self.conv.weight), bodies, self.conv.bias)


def to_slots(x: Tensor, bodies: Bodies, dtype: torch.dtype, *, pool: bool) -> Tensor:
    """(B, C, V, T) to MMAction2's (N, M, C, T, V), or to its mean, (N, M, C, 1, 1)."""
    x = x.mean(dim=(2, 3), keepdim=True, dtype=dtype) if pool else x.transpose(2, 3).to(dtype)
    return bodies.unpack(x.contiguous())
