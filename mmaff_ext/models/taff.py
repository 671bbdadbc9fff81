"""Temporal adaptive feature fusion (TAFF), the temporal half of a STAF block."""

import math

import torch
from torch import Tensor, nn

from ..errors import InputError, check_choice
from ..ops import Bodies, blend, convolve, pointwise, temporal_max_pool
from .layers import BodyNorm, Pointwise, Projection, every_nth_frame, mean_of_body

TFF_FORMS = ('paper', 'released', 'none')


def adaptive_kernel_size(channels: int) -> int:
    """Eq. 5, rounded up to an odd size: 3, 5, 5 for widths 64, 128, 256."""
    return int((math.log2(channels) + 1) / 2) | 1


def adaptive_dilation(channels: int) -> int:
    """Table 4's 2, 2, 3 for widths 64, 128, 256, extended to any width."""
    return max(2, int(math.log2(channels)) - 5)


class TA(nn.Module):
    """The temporal adaptive module: four branches of a quarter of the width each.

    ::

           +- 1x1, BN, ReLU - conv(ks) -----------+
        y -+- 1x1, BN, ReLU - conv(ks, dilated) --+- concatenate - BN - X1
           +- 1x1, BN, ReLU - max-pool(3) --------+
           +- 1x1 --------------------------------+

    ``reduce`` holds the first three 1x1 layers, and ``norm`` the last BN of all four branches.
    """

    def __init__(
        self, channels: int, *, stride: int, kernel_size: int | str, dilation: int | str
    ) -> None:
        super().__init__()
        size = adaptive_kernel_size(channels) if kernel_size == 'adaptive' else kernel_size
        rate = adaptive_dilation(channels) if dilation == 'adaptive' else dilation
        if not isinstance(size, int) or size < 1 or size % 2 == 0:
            raise InputError(f"kernel_size is {size!r}; it must be 'adaptive' or an odd number")
        if not isinstance(rate, int) or rate < 1:
            raise InputError(f"dilation is {rate!r}; it must be 'adaptive' or a positive number")
        if channels % 4:
            raise InputError(f"width {channels} does not divide among TA's four branches")
        width = channels // 4
        self.stride = stride
        self.reduce = Projection(channels, 3 * width, parts=3)
        self.convs = nn.ModuleList()
        for d in (1, rate):
            conv = nn.Conv2d(width, width, (1, size), (1, stride), (0, d * (size // 2)), (1, d))
            assert conv.bias is not None
            nn.init.kaiming_normal_(conv.weight, mode='fan_out')
            nn.init.zeros_(conv.bias)
            self.convs.append(conv)
        self.skip = Pointwise(channels, width)
        self.norm = BodyNorm(channels)
        nn.init.normal_(self.reduce.norm.weight, 1, 0.02)
        nn.init.normal_(self.norm.weight, 1, 0.02)

    def forward(self, y: Tensor, bodies: Bodies) -> Tensor:
        branches, biases = [], []
        with self.reduce.rectified(y, bodies) as reduced:
            *to_convolve, to_pool = reduced.chunk(3, dim=3)
            for conv, h in zip(self.convs, to_convolve, strict=True):
                assert isinstance(conv, nn.Conv2d) and conv.bias is not None
                options = conv.stride, conv.padding, conv.dilation
                branches.append(convolve(h, conv.weight, None, *options))
                biases.append(conv.bias)
            branches.append(temporal_max_pool(to_pool, self.stride))
        branches.append(pointwise(every_nth_frame(y, self.stride), self.skip.weight))
        biases += [torch.zeros_like(self.skip.bias), self.skip.bias]
        return self.norm(torch.cat(branches, dim=3), bodies, torch.cat(biases))


class Context(nn.Module):
    """L or G of the gate: 1x1, BN, ReLU, 1x1, BN."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.hidden = Projection(channels, channels)
        self.out = Projection(channels, channels)
        self.hidden.conv.reset_parameters()  # the gate keeps PyTorch's initialisation
        self.out.conv.reset_parameters()

    def forward(self, z: Tensor, bodies: Bodies, add: Tensor | None = None) -> Tensor:
        with self.hidden.rectified(z, bodies) as hidden:
            return self.out(hidden, bodies, add)


class Gate(nn.Module):
    """The logits of Eq. 7: M(z) = sigmoid(L(z) + G(mean of z over frames and joints))."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local_context = Context(channels)
        self.global_context = Context(channels)

    def forward(self, z: Tensor, bodies: Bodies) -> Tensor:
        # Bodies' means differ little, so G runs in the parameters' precision.
        context = self.global_context(mean_of_body(z).to(next(self.parameters()).dtype), bodies)
        return self.local_context(z, bodies, context.to(z.dtype))


class TAFF(nn.Module):
    """TA, then temporal feature fusion (TFF) of its output X1 with the block's residual X.

    ========  ========================================================
    ``tff``   output
    ========  ========================================================
    paper     ReLU(X * M(X + X1) + X1 * (1 - M(X + X1))), Eq. 6
    released  ReLU(X1 * (1 - M(X1)) + X), the authors' released code
    none      ReLU(X1 + X), as in CTR-GCN
    ========  ========================================================
    """

    def __init__(
        self, channels: int, *, stride: int, kernel_size: int | str, dilation: int | str, tff: str
    ) -> None:
        super().__init__()
        check_choice('tff', tff, TFF_FORMS)
        self.tff = tff
        self.ta = TA(channels, stride=stride, kernel_size=kernel_size, dilation=dilation)
        self.gate = None if tff == 'none' else Gate(channels)

    def forward(self, y: Tensor, x: Tensor | None, bodies: Bodies) -> Tensor:
        """Fuse SAGC's output ``y`` (B, V, T, C) with ``x`` (B, V, ceil(T / stride), C), if any."""
        x1 = self.ta(y, bodies)
        if self.gate is not None and self.tff == 'paper':
            assert x is not None
            return blend(x1, x, self.gate(x + x1, bodies))
        if self.gate is not None:
            x1 = x1 * self.gate(x1, bodies).neg_().sigmoid_()  # 1 - sigmoid(z) = sigmoid(-z)
        return (x1 if x is None else x1.add_(x)).relu_()
