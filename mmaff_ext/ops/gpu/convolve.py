"""Convolutions along frames, and 1x1 ones, in bf16.

Unlike cuDNN and cuBLAS, they take some of a tensor's channels, or frames, with no copy, and give
float32 gradients of the weights.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from .launch import as_rows, blocks, launch

#: (stride, dilation, padding, spread). Tap k of frame t reads the frame
#: (t * stride + k * dilation - padding) / spread, if that is a whole number.
type Taps = tuple[int, int, int, int]
#: A program's rows, its most columns, and the loads that it has under way.
_HEIGHT, _WIDTH, _STAGES = 128, 128, 3
#: For a weight's gradient: a program's most rows and columns, its terms at a time, and programs.
_SIDE, _TERMS, _PROGRAMS = 128, 64, 264
_kernel = triton.jit(do_not_specialize=['rows', 'frames', 'sources'])


def suits(x: Tensor, weight: Tensor) -> bool:
    """Tensor cores would round float32. The interpreter does not, and has no bf16."""
    dtype = torch.float32 if x.is_cpu else torch.bfloat16
    return x.ndim == 4 and (x.dtype, weight.dtype) == (dtype, torch.float32)


@triton.jit
def _source(
    r: tl.tensor, tap: tl.tensor, rows: tl.tensor, frames: tl.tensor, sources: tl.tensor,
    taps: tl.constexpr,
) -> Any:  # fmt: skip
    """The row that a tap of row ``r`` reads, and whether there is one."""
    if taps[0] == 1 and taps[2] == 0 and taps[3] == 1:
        return r.to(tl.int64), r < rows
    else:
        t = r % frames * taps[0] + tap * taps[1] - taps[2]
        exists = (r < rows) & (t >= 0) & (t % taps[3] == 0) & (t // taps[3] < sources)
        return (r // frames * sources + t // taps[3]).to(tl.int64), exists


@_kernel
def _product(
    x: tl.tensor, weight: tl.tensor, of_weight: tl.tuple, bias: tl.tensor, y: tl.tensor,
    rows: tl.tensor, frames: tl.tensor, sources: tl.tensor, pitch: tl.tensor, size: tl.tensor,
    outputs: tl.tensor, inputs: tl.tensor, taps: tl.constexpr, height: tl.constexpr,
    width: tl.constexpr, terms: tl.constexpr,
) -> None:  # fmt: skip
    across, steps = tl.cdiv(outputs, width), tl.cdiv(inputs, terms)
    r = tl.program_id(0) // across * height + tl.arange(0, height)[:, None]
    o = tl.program_id(0) % across * width + tl.arange(0, width)[None, :]
    total = tl.zeros((height, width), tl.float32)
    for step in range(size * steps):
        tap, i = step // steps, tl.arange(0, terms) + step % steps * terms
        source, exists = _source(r, tap, rows, frames, sources, taps)
        values = tl.load(x + source * pitch + i[None, :], exists & (i[None, :] < inputs), 0.0)
        at = weight + o * of_weight[1] + i[:, None] * of_weight[2] + tap * of_weight[0]
        total = tl.dot(values, tl.load(at, (i[:, None] < inputs) & (o < outputs), 0.0), total)
    if bias is not None:
        total += tl.load(bias + o, o < outputs)
    tl.store(y + r.to(tl.int64) * outputs + o, total, (r < rows) & (o < outputs))


@_kernel
def _weight_parts(
    x: tl.tensor, g: tl.tensor, parts: tl.tensor, rows: tl.tensor, frames: tl.tensor,
    sources: tl.tensor, pitch: tl.tensor, g_pitch: tl.tensor, size: tl.tensor, outputs: tl.tensor,
    inputs: tl.constexpr, has_bias: tl.constexpr, taps: tl.constexpr, height: tl.constexpr,
    width: tl.constexpr, terms: tl.constexpr,
) -> None:  # fmt: skip
    """A column is one input of one tap. The bias follows the weight."""
    across = tl.cdiv(inputs * size, width)
    o = tl.program_id(0) // across * height + tl.arange(0, height)
    column = tl.program_id(0) % across * width + tl.arange(0, width)[None, :]
    tap, i, inside = column // inputs, column % inputs, column < inputs * size
    total, sums = tl.zeros((height, width), tl.float32), tl.zeros((height, 16), tl.float32)
    for step in range(tl.program_id(1), tl.cdiv(rows, terms), tl.num_programs(1)):
        r = tl.arange(0, terms) + step * terms
        source, exists = _source(r[:, None], tap, rows, frames, sources, taps)
        values = tl.load(x + source * pitch + i, exists & inside, 0.0)
        at = g + r[None, :].to(tl.int64) * g_pitch + o[:, None]
        d = tl.load(at, (r[None, :] < rows) & (o[:, None] < outputs), 0.0)
        total = tl.dot(d, values, total)
        if has_bias:
            sums = tl.dot(d, tl.full((terms, 16), 1, d.dtype), sums)
    parts += tl.program_id(1) * (inputs * size + has_bias) * outputs
    tl.store(parts + (o[:, None] * inputs + i) * size + tap, total, (o[:, None] < outputs) & inside)
    if has_bias:
        limit = tl.where(tl.program_id(0) % across == 0, outputs, 0)
        tl.store(parts + inputs * size * outputs + o, tl.max(sums, 1), o < limit)


def _side(size: int, most: int) -> int:
    """A power of two, which leaves less than a quarter of the tiles empty if it can."""
    side = min(max(triton.next_power_of_2(size), 16), most)
    return side // 2 if side < size <= 1.5 * side else side


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None, taps: Taps, frames: int) -> Tensor:
    """(B, V, T, I) by a (K, O, I) weight to (B, V, frames, O)."""
    size, outputs, inputs = weight.shape
    y, rows = x.new_empty(*x.shape[:2], frames, outputs), as_rows(x)
    count, width, terms = y.numel() // outputs, _side(outputs, _WIDTH), _side(inputs, 64)
    launch(
        _product,
        (blocks(count, _HEIGHT) * blocks(outputs, width),),
        *(rows, weight, weight.stride(), bias, y, count, frames, x.shape[2], rows.stride(0)),
        *(size, outputs, inputs, taps, _HEIGHT, width, terms),
        num_warps=8 if _HEIGHT * width > 8192 else 4,
        num_stages=min(_STAGES, size * blocks(inputs, terms)),
    )
    return y


def _gradients(g: Tensor, x: Tensor, size: int, taps: Taps, bias: bool) -> tuple[Tensor, Any]:
    """Those of the (O, I, size) weight and the bias."""
    outputs, inputs, g_rows, rows = g.shape[3], x.shape[3], as_rows(g), as_rows(x)
    height, width = _side(outputs, _SIDE), _side(inputs * size, _SIDE)
    tiles = blocks(outputs, height) * blocks(inputs * size, width)
    warps = 8 if height * width > 8192 else 4
    count = min(blocks(_PROGRAMS * 4 // warps, tiles), blocks(len(g_rows), 4 * _TERMS))
    parts = x.new_empty(count, outputs * (inputs * size + bias), dtype=torch.float32)
    launch(
        _weight_parts,
        (tiles, count),
        *(rows, g_rows, parts, len(g_rows), g.shape[2], x.shape[2], rows.stride(0)),
        *(g_rows.stride(0), size, outputs, inputs, int(bias), taps, height, width, _TERMS),
        num_warps=warps,
        num_stages=_STAGES,
    )
    d_weight, d_bias = parts.sum(dim=0).split([outputs * inputs * size, outputs * bias])
    return d_weight.view(outputs, inputs, size), d_bias if bias else None


class Convolve(torch.autograd.Function):
    """With an (O, I, K) weight, which is centred on every ``stride``-th frame."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, dilation: int
    ) -> Tensor:
        weight = weight.permute(2, 0, 1).to(x.dtype, memory_format=torch.contiguous_format)
        ctx.save_for_backward(x, weight)
        ctx.taps = stride, dilation, dilation * (len(weight) // 2), 1
        return _convolve(x, weight, bias, ctx.taps, blocks(x.shape[2], stride))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (stride, dilation, padding, _) = ctx.saved_tensors, ctx.taps
        of_x, _, of_bias, *_ = ctx.needs_input_grad
        of_weights = _gradients(g, x, len(weight), ctx.taps, of_bias)
        back = 1, -dilation, -padding, stride
        d_x = _convolve(g, weight.mT, None, back, x.shape[2]) if of_x else None
        return d_x, *of_weights, None, None
