"""Eq. 6 and its gradients, in one pass each."""

from typing import Any

import torch
from torch import Tensor

from .lanes import LANES, if_less
from .launch import kernel, share


@kernel
def _forward(start: Any, end: Any, gate: Any, y: Any) -> None:
    for block in share(-(-start.shape[0] // LANES)):
        i = block * LANES
        value = start[i] + (end[i] - start[i]) * gate[i]
        y[i] = if_less(value, 0.0, 0.0, value)


@kernel
def _backward(g: Any, end: Any, gate: Any, y: Any, d_start: Any, d_end: Any, d_logits: Any) -> None:
    for block in share(-(-g.shape[0] // LANES)):
        i = block * LANES
        passed = if_less(0.0, y[i], g[i], 0.0)
        gated = passed * gate[i]
        d_start[i], d_end[i], d_logits[i] = passed - gated, gated, (end[i] - y[i]) * gated


def blend(start: Tensor, end: Tensor, logits: Tensor, keep: bool) -> tuple[Tensor, Tensor]:
    """The result, and what ``blend_backward`` needs of the gate."""
    gate = logits.sigmoid()
    y = gate if gate.is_contiguous() and not keep else gate.new_empty(gate.shape)
    _forward(*(x.contiguous().view(-1) for x in (start, end, gate, y)))
    return y, gate


def blend_backward(g: Tensor, end: Tensor, gate: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    results = tuple(torch.empty_like(y) for _ in range(3))
    _backward(*(x.contiguous().view(-1) for x in (g, end, gate, y, *results)))
    return results
