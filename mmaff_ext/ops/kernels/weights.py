"""A 1x1 convolution's weight gradient, for which oneDNN is slow in float32 with channels last."""

from typing import Any

import torch
from torch import Tensor

from .lanes import LANES
from .launch import helper, kernel, scratch, share, thread
from .views import item, registers, zeros

#: A tile of sums is this many outputs by this many registers of inputs.
_ROWS, _COLUMNS = 6, LANES // 4
#: The positions that are summed at a time, from the first cache.
_TERMS = 64


def suit(x: Tensor) -> bool:
    """The inputs must fill the tiles. In bf16, oneDNN is as fast."""
    return x.shape[-1] % (_COLUMNS * LANES) == 0 and x.dtype != torch.bfloat16


@helper
def _fetch(x: Any, start: int, workspace: Any) -> None:
    me = thread()
    for k in range(_TERMS):
        for c in range(0, x.shape[1], LANES):
            workspace[me, k, c] = x[start + k, c] if start + k < x.shape[0] else zeros(x)


@kernel
def _gradients(g: Any, x: Any, left: Any, right: Any, d_weight: Any, d_bias: Any) -> None:
    me, sums = thread(), registers(x, _ROWS, _COLUMNS)
    for part in share(-(-x.shape[0] // _TERMS)):
        _fetch(g, part * _TERMS, left)
        _fetch(x, part * _TERMS, right)
        for c in range(0, d_bias.shape[1], LANES):
            total = zeros(g)
            for k in range(_TERMS):
                total = total + left[me, k, c]
            d_bias[me, c] = d_bias[me, c] + total
        for c in range(0, x.shape[1], _COLUMNS * LANES):
            for top in range(0, g.shape[1], _ROWS):
                for i in range(_ROWS):
                    for j in range(_COLUMNS):
                        sums[i, j, 0] = 0.0
                for k in range(_TERMS):
                    for i in range(_ROWS):
                        factor = item(left, (me, k, top + i))
                        for j in range(_COLUMNS):
                            sums[i, j, 0] = sums[i, j, 0] + right[me, k, c + j * LANES] * factor
                for i in range(_ROWS):
                    for j in range(_COLUMNS):
                        at = me, top + i, c + j * LANES
                        d_weight[at] = d_weight[at] + sums[i, j, 0]


def gradients(g: Tensor, x: Tensor, bias: bool) -> tuple[Tensor, Tensor | None]:
    """Those of the (O, I) weight and the bias, from (N, O) ``g`` and (N, I) ``x``."""
    outputs, inputs, count = g.shape[1], x.shape[1], torch.get_num_threads()
    # Tiles overhang into the padding. An odd pitch spreads a column over the cache's sets.
    pitches = [((-(-size // LANES) + 1) | 1) * LANES for size in (outputs, inputs)]
    workspaces = [scratch(x, count, _TERMS, pitch) for pitch in pitches]
    d_weight = scratch(x, count, outputs + _ROWS, inputs).zero_()
    d_bias = scratch(x, count, outputs).zero_() if bias else None
    _gradients(g, x, *workspaces, d_weight, d_bias)
    return d_weight[:, :outputs].sum(dim=0), d_bias if d_bias is None else d_bias.sum(dim=0)
