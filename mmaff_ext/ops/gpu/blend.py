"""Eq. 6 and its gradients, in one pass each, with the sigmoid."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import blocks, launch, read, rectify

_BLOCK = tl.constexpr(1024)


@triton.jit
def _forward(
    start: tl.tensor, end: tl.tensor, logits: tl.tensor, y: tl.tensor, size: tl.tensor
) -> None:
    i = tl.program_id(0).to(tl.int64) * _BLOCK + tl.arange(0, _BLOCK)
    inside = i < size
    first, gate = read(start + i, inside), tl.sigmoid(read(logits + i, inside))
    tl.store(y + i, rectify(first + (read(end + i, inside) - first) * gate), inside)


@triton.jit
def _backward(
    g: tl.tensor, end: tl.tensor, logits: tl.tensor, y: tl.tensor, d_start: tl.tensor,
    d_end: tl.tensor, d_logits: tl.tensor, size: tl.tensor,
) -> None:  # fmt: skip
    i = tl.program_id(0).to(tl.int64) * _BLOCK + tl.arange(0, _BLOCK)
    inside = i < size
    result = read(y + i, inside)
    passed = tl.where(result > 0, read(g + i, inside), 0.0)
    gated = passed * tl.sigmoid(read(logits + i, inside))
    tl.store(d_start + i, passed - gated, inside)
    tl.store(d_end + i, gated, inside)
    tl.store(d_logits + i, (read(end + i, inside) - result) * gated, inside)


def _run(kernel: triton.JITFunction, *tensors: Tensor) -> None:
    size = tensors[0].numel()
    launch(kernel, (blocks(size, _BLOCK),), *(x.contiguous() for x in tensors), size)


def blend(start: Tensor, end: Tensor, logits: Tensor, keep: bool) -> tuple[Tensor, Tensor]:
    """The result, and what ``blend_backward`` needs of the gate."""
    y = start.new_empty(start.shape)
    _run(_forward, start, end, logits, y)
    return y, logits


def blend_backward(g: Tensor, end: Tensor, logits: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    results = tuple(torch.empty_like(y) for _ in range(3))
    _run(_backward, g, end, logits, y, *results)
    return results
