"""The maximum of each three frames."""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from .launch import as_rows, blocks, launch, read

_BLOCK = tl.constexpr(1024)


@triton.jit
def _place(size: tl.tensor, frames: tl.tensor, channels: tl.tensor) -> Any:
    """A block of a contiguous result: offsets, lines, frames, channels, and which exist."""
    i = tl.program_id(0) * _BLOCK + tl.arange(0, _BLOCK)
    row = i // channels
    return i, (row // frames).to(tl.int64), row % frames, i % channels, i < size


@triton.jit
def _frame(
    line: tl.tensor, t: tl.tensor, inside: tl.tensor, frames: tl.tensor, pitch: tl.tensor
) -> Any:
    return read(line + tl.minimum(tl.maximum(t, 0), frames - 1) * pitch, inside)


@triton.jit
def _maximum(a: tl.tensor, b: tl.tensor) -> Any:
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit(do_not_specialize=['frames', 'kept'])
def _forward(
    x: tl.tensor, y: tl.tensor, size: tl.tensor, frames: tl.tensor, kept: tl.tensor,
    pitch: tl.tensor, channels: tl.constexpr, stride: tl.constexpr,
) -> None:  # fmt: skip
    i, line, t, c, inside = _place(size, kept, channels)
    line = x + line * frames * pitch + c
    best = _frame(line, t * stride, inside, frames, pitch)
    for side in tl.static_range(-1, 2, 2):
        best = _maximum(best, _frame(line, t * stride + side, inside, frames, pitch))
    tl.store(y + i, best, inside)


@triton.jit(do_not_specialize=['frames', 'kept'])
def _backward(
    x: tl.tensor, g: tl.tensor, d_x: tl.tensor, size: tl.tensor, frames: tl.tensor, kept: tl.tensor,
    pitch: tl.tensor, channels: tl.constexpr, stride: tl.constexpr,
) -> None:  # fmt: skip
    i, line, t, c, inside = _place(size, frames, channels)
    of_x, of_g = x + line * frames * pitch + c, g + line * kept * channels + c
    total = tl.zeros_like(read(of_x, False))
    for side in tl.static_range(-1, 2):  # of this frame, from a window's middle
        middle = t - side
        before = _frame(of_x, middle - 1, inside, frames, pitch)
        own = _frame(of_x, middle, inside, frames, pitch)
        after = _frame(of_x, middle + 1, inside, frames, pitch)
        # Of equal neighbours the middle one wins, so none does that lies outside.
        winner = tl.where(_maximum(own, before) < after, 1, tl.where(own < before, -1, 0))
        exists = inside & (middle >= 0) & (middle < frames) & (middle % stride == 0)
        total += tl.where(winner == side, read(of_g + middle // stride * channels, exists), 0.0)
    tl.store(d_x + i, total, inside)


def _run(kernel: triton.JITFunction, x: Tensor, stride: int, *others: Tensor) -> Tensor:
    rows, frames, size = as_rows(x), x.shape[2], others[-1].numel()
    sizes = size, frames, blocks(frames, stride), rows.stride(0), x.shape[3], stride
    launch(kernel, (blocks(size, _BLOCK),), rows, *others, *sizes)
    return others[-1]


def max_of_three(x: Tensor, stride: int) -> Tensor:
    bodies, joints, frames, channels = x.shape
    return _run(_forward, x, stride, x.new_empty(bodies, joints, blocks(frames, stride), channels))


def max_of_three_backward(g: Tensor, x: Tensor, stride: int) -> Tensor:
    return _run(_backward, x, stride, g, x.new_empty(x.shape))
