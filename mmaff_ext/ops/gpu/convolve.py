"""Convolutions along frames, and 1x1 ones, in bf16 with float32 weights.

Unlike cuDNN and cuBLAS, they take some of a tensor's channels, or frames, and the weights as they
are, with no copy.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import as_rows, blocks, launch

TUNE = dict(height=128, most=128, stages=3, parts=264, terms=64, wide=128)


class Taps(NamedTuple):
    """Tap k of frame t reads frame (t * stride + k * dilation - padding) / spread, if whole."""

    stride: int = 1
    dilation: int = 1
    padding: int = 0
    spread: int = 1

    def transposed(self) -> 'Taps':
        return Taps(self.spread, -self.dilation, -self.padding, self.stride)


@triton.jit
def _source(r, tap, rows, frames, sources, taps: tl.constexpr):
    """The row that a tap of row ``r`` reads, and whether there is one."""
    if taps[0] == 1 and taps[2] == 0 and taps[3] == 1:
        return r.to(tl.int64), r < rows
    else:
        t = r % frames * taps[0] + tap * taps[1] - taps[2]
        exists = (r < rows) & (t >= 0) & (t % taps[3] == 0) & (t // taps[3] < sources)
        return (r // frames * sources + t // taps[3]).to(tl.int64), exists


@triton.jit(do_not_specialize=['rows', 'frames', 'sources'])
def _convolve(
    x,
    weight,
    bias,
    y,
    rows,
    frames,
    sources,
    pitch,
    inputs,
    outputs,
    size,
    of_tap,
    of_output,
    of_input,
    taps: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    depth: tl.constexpr,
):
    across, steps = tl.cdiv(outputs, width), tl.cdiv(inputs, depth)
    r = tl.program_id(0) // across * height + tl.arange(0, height)[:, None]
    o = tl.program_id(0) % across * width + tl.arange(0, width)[None, :]
    total = tl.zeros((height, width), tl.float32)
    for step in range(size * steps):
        tap, i = step // steps, tl.arange(0, depth) + step % steps * depth
        source, exists = _source(r, tap, rows, frames, sources, taps)
        values = tl.load(x + source * pitch + i[None, :], exists & (i[None, :] < inputs), 0.0)
        at = weight + i[:, None] * of_input + o * of_output + tap * of_tap
        total = tl.dot(values, tl.load(at, (i[:, None] < inputs) & (o < outputs), 0.0), total)
    if bias is not None:
        total += tl.load(bias + o, o < outputs)
    tl.store(y + r.to(tl.int64) * outputs + o, total, (r < rows) & (o < outputs))


@triton.jit(do_not_specialize=['rows', 'frames', 'sources'])
def _weight_parts(
    x,
    g,
    parts,
    rows,
    frames,
    sources,
    pitch,
    g_pitch,
    inputs: tl.constexpr,
    outputs,
    size,
    taps: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    depth: tl.constexpr,
    has_bias: tl.constexpr,
):
    """A column is a tap's input. The bias is one more column, of an input that is 1."""
    across = tl.cdiv(inputs * size, width)
    o = tl.program_id(0) // across * height + tl.arange(0, height)
    column = tl.program_id(0) % across * width + tl.arange(0, width)[None, :]
    tap, i = column // inputs, column % inputs
    inside = column < inputs * size
    total, sums = tl.zeros((height, width), tl.float32), tl.zeros((height, 16), tl.float32)
    for step in range(tl.program_id(1), tl.cdiv(rows, depth), tl.num_programs(1)):
        r = tl.arange(0, depth) + step * depth
        source, exists = _source(r[:, None], tap, rows, frames, sources, taps)
        values = tl.load(x + source * pitch + i, exists & inside, 0.0)
        at = g + r[None, :].to(tl.int64) * g_pitch + o[:, None]
        d = tl.load(at, (r[None, :] < rows) & (o[:, None] < outputs), 0.0)
        total = tl.dot(d, values, total)
        if has_bias:
            sums = tl.dot(d, tl.full((depth, 16), 1, d.dtype), sums)
    parts += tl.program_id(1) * (inputs * size + has_bias) * outputs
    at = parts + (o[:, None] * inputs + i) * size + tap
    tl.store(at, total, (o[:, None] < outputs) & inside)
    if has_bias:
        limit = tl.where(tl.program_id(0) % across == 0, outputs, 0)
        tl.store(parts + inputs * size * outputs + o, tl.max(sums, 1), o < limit)


def _side(size: int, most: int) -> int:
    return min(max(triton.next_power_of_2(size), 16), most)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, taps: Taps, frames: int) -> Tensor:
    """(B, V, T, I) by a (K, O, I) weight to (B, V, frames, O)."""
    size, outputs, inputs = weight.shape
    y, rows = x.new_empty(*x.shape[:2], frames, outputs), as_rows(x)
    count = y.numel() // outputs
    height, width = TUNE['height'], _side(outputs, 64 if outputs == 192 else TUNE['most'])
    sizes = count, frames, x.shape[2], rows.stride(0), inputs, outputs, size, *weight.stride()
    grid = (blocks(count, height) * blocks(outputs, width),)
    warps = 8 if height * width > 8192 else 4
    launch(
        _convolve,
        grid,
        rows,
        weight,
        bias,
        y,
        *sizes,
        tuple(taps),
        height,
        width,
        _side(inputs, 64),
        num_warps=warps,
        num_stages=min(TUNE['stages'], size * blocks(inputs, 64)),
    )
    return y


def gradients(
    g: Tensor, x: Tensor, size: int, taps: Taps, bias: bool
) -> tuple[Tensor, Tensor | None]:
    """Those of the (O, I, size) weight and the bias."""
    outputs, inputs, g_rows, rows = g.shape[3], x.shape[3], as_rows(g), as_rows(x)
    height, width = _side(outputs, TUNE['wide']), _side(inputs * size, TUNE['wide'])
    tiles, depth = blocks(outputs, height) * blocks(inputs * size, width), TUNE['terms']
    count = min(
        blocks(TUNE['parts'] // (2 if height * width > 8192 else 1), tiles),
        blocks(len(g_rows), 4 * depth),
    )
    parts = x.new_empty(count, outputs * (inputs * size + bias), dtype=torch.float32)
    sizes = len(g_rows), g.shape[2], x.shape[2], rows.stride(0), g_rows.stride(0), inputs, outputs
    warps = 8 if height * width > 8192 else 4
    launch(
        _weight_parts,
        (tiles, count),
        rows,
        g_rows,
        parts,
        *sizes,
        size,
        tuple(taps),
        height,
        width,
        depth,
        int(bias),
        num_warps=warps,
        num_stages=TUNE['stages'],
    )
    d_weight, d_bias = parts.sum(dim=0).split([outputs * inputs * size, outputs * bias])
    return d_weight.view(outputs, inputs, size), d_bias if bias else None
