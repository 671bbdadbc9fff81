"""Temporal adaptive feature fusion (TAFF), the temporal half of a STAF block."""

import math
from collections.abc import Sequence
from typing import Any

from mmaction.registry import MODELS
from torch import Tensor, nn

from ..errors import InputError, check_choice
from ..ops import Bodies, blend
from .layers import (
    BodyNorm,
    Pointwise,
    Projection,
    TemporalConv,
    TemporalMaxPool,
    before_norm,
    concatenate,
    mean_of_body,
    normalize,
)
from .parts import call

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

    ``reduce`` holds the first three 1x1 layers, and ``norm`` the last BN of all branches. Each of
    ``extra_branches`` takes the place of the max-pool in one more such branch, and all get
    narrower.
    """

    def __init__(
        self,
        channels: int,
        *,
        stride: int,
        kernel_size: int | str,
        dilation: int | str,
        extra_branches: Sequence[dict] = (),
    ) -> None:
        super().__init__()
        size = adaptive_kernel_size(channels) if kernel_size == 'adaptive' else kernel_size
        rate = adaptive_dilation(channels) if dilation == 'adaptive' else dilation
        if not isinstance(size, int) or size < 1 or size % 2 == 0:
            raise InputError(f"kernel_size is {size!r}; it must be 'adaptive' or an odd number")
        if not isinstance(rate, int) or rate < 1:
            raise InputError(f"dilation is {rate!r}; it must be 'adaptive' or a positive number")
        parts = 3 + len(extra_branches)
        width = channels // (parts + 1)
        if channels % 4 or not width:
            raise InputError(f"width {channels} does not divide among TA's {parts + 1} branches")
        self.stride = stride
        self.reduce = Projection(channels, parts * width, parts=parts, relu=True)
        self.convs = nn.ModuleList(
            TemporalConv(width, size, stride=stride, dilation=d) for d in (1, rate)
        )
        self.pool = TemporalMaxPool(stride)
        self.extra = nn.ModuleList(
            MODELS.build({**branch, 'channels': width, 'stride': stride})
            for branch in extra_branches
        )
        self.skip = Pointwise(channels, channels - parts * width, stride=stride)
        self.norm = BodyNorm(channels)
        nn.init.normal_(self.reduce.norm.weight, 1, 0.02)
        nn.init.normal_(self.norm.weight, 1, 0.02)

    def forward(self, y: Tensor, bodies: Bodies) -> Tensor:
        layers = [*self.convs, self.pool, *self.extra, self.skip]
        inputs = [*call(self.reduce, y, bodies).chunk(len(layers) - 1, dim=3), y]
        branches = [before_norm(f, x, bodies) for f, x in zip(layers, inputs, strict=True)]
        return normalize(self.norm, concatenate(branches), bodies)


class Context(nn.Module):
    """L or G of the gate: 1x1, BN, ReLU, 1x1, BN."""

    fuses_addition = True

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.hidden = Projection(channels, channels, relu=True)
        self.out = Projection(channels, channels)
        self.hidden.conv.reset_parameters()  # the gate keeps PyTorch's initialisation
        self.out.conv.reset_parameters()

    def forward(self, z: Tensor, bodies: Bodies, add: Tensor | None = None) -> Tensor:
        return call(self.out, call(self.hidden, z, bodies), bodies, add)


class Gate(nn.Module):
    """The logits of Eq. 7: M(z) = sigmoid(L(z) + G(mean of z over frames and joints))."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local_context = Context(channels)
        self.global_context = Context(channels)

    def forward(self, z: Tensor, bodies: Bodies) -> Tensor:
        # Bodies' means differ little, so G runs in the parameters' precision.
        mean = mean_of_body(z).to(next(self.parameters()).dtype)
        return call(
            self.local_context, z, bodies, call(self.global_context, mean, bodies).to(z.dtype)
        )


class TFF(nn.Module):
    """Temporal feature fusion of TA's output X1 with the block's residual X, by the gate M.

    ========  ========================================================
    ``form``  output
    ========  ========================================================
    paper     ReLU(X * M(X + X1) + X1 * (1 - M(X + X1))), Eq. 6
    released  ReLU(X1 * (1 - M(X1)) + X), the authors' released code
    none      ReLU(X1 + X), as in CTR-GCN
    ========  ========================================================
    """

    def __init__(self, form: str) -> None:
        super().__init__()
        check_choice('tff', form, TFF_FORMS)
        self.form = form

    def forward(self, x1: Tensor, x: Tensor | None, logits: Tensor | None) -> Tensor:
        if logits is not None and x is not None and self.form == 'paper':
            return blend(x1, x, logits if logits.shape == x1.shape else logits.expand_as(x1))
        if logits is not None:
            x1 = x1 * logits.neg().sigmoid_()  # 1 - sigmoid(z) = sigmoid(-z)
        return x1.relu() if x is None else (x1 + x).relu_()


class TAFF(nn.Module):
    """TA, then TFF.

    Args:
        gate: The config of a layer to take the place of :class:`Gate`.
        ta_options: As for :class:`TA`.
    """

    def __init__(
        self, channels: int, *, tff: str, gate: dict | None = None, **ta_options: Any
    ) -> None:
        super().__init__()
        if gate is not None and tff == 'none':
            raise InputError("tff='none' has no gate; leave out one of the two options")
        self.ta = TA(channels, **ta_options)
        self.gate = None
        if tff != 'none':
            self.gate = MODELS.build({**gate, 'channels': channels}) if gate else Gate(channels)
        self.form, self.tff = tff, TFF(tff)

    def forward(self, y: Tensor, x: Tensor | None, bodies: Bodies) -> Tensor:
        """Fuse SAGC's output ``y`` (B, V, T, C) with ``x`` (B, V, ceil(T / stride), C), if any."""
        x1, logits = call(self.ta, y, bodies), None
        if x is not None and (x.dtype != x1.dtype or x.stride(3) != 1):
            x = x.to(x1.dtype).contiguous()
        if self.gate is not None:
            logits = call(self.gate, x + x1 if self.form == 'paper' else x1, bodies)
        return self.tff(x1, x, logits)
