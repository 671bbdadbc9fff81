"""SAGC's product of topologies and features: one small matrix product for each channel."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from .launch import blocks, launch

#: A program's channels, rows and columns, the terms that it sums at a time, and its warps.
#: Tensor cores would round float32, so wider types take a term at a time.
_BF16_TILE, _WIDE_TILE = (8, 32, 32, 32, 4), (32, 32, 16, 1, 8)
_STAGES = 1


@triton.jit(do_not_specialize=['m', 'n', 'k', 'summed'])
def _product(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, of_a: tl.tuple, of_b: tl.tuple, of_out: tl.tuple,
    m: tl.tensor, n: tl.tensor, k: tl.tensor, channels: tl.tensor, summed: tl.tensor,
    width: tl.constexpr, rows: tl.constexpr, columns: tl.constexpr, terms: tl.constexpr,
) -> None:  # fmt: skip
    """Each ``of_`` is the strides of bodies, subsets, rows and columns."""
    index, across, down = tl.program_id(0), tl.cdiv(channels, width), tl.cdiv(n, columns)
    c = (index % across * width + tl.arange(0, width))[:, None, None]
    j = (index // across % down * columns + tl.arange(0, columns))[None, None, :]
    i = (index // across // down * rows + tl.arange(0, rows))[None, :, None]
    subset, body = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)
    in_a, in_b = (c < channels) & (i < m), (c < channels) & (j < n)
    wide: tl.constexpr = tl.float64 if a.dtype.element_ty == tl.float64 else tl.float32
    total, steps = tl.zeros((width, rows, columns), wide), tl.cdiv(k, terms)
    for step in range(summed * steps):
        p, t = subset + step // steps, tl.arange(0, terms) + step % steps * terms
        t_a, t_b = t[None, None, :], t[None, :, None]
        left = a + body * of_a[0] + p * of_a[1] + (c + i * of_a[2] + t_a * of_a[3])
        right = b + body * of_b[0] + p * of_b[1] + (c + t_b * of_b[2] + j * of_b[3])
        left, right = tl.load(left, in_a & (t_a < k), 0.0), tl.load(right, in_b & (t_b < k), 0.0)
        if terms > 1:
            total = tl.dot(left, right, total)
        else:
            total += left.to(wide) * right.to(wide)
    out += body * of_out[0] + subset * of_out[1]
    tl.store(out + (c + i * of_out[2] + j * of_out[3]), total, in_a & (j < n))


def _multiply(a: Tensor, b: Tensor, out: Tensor) -> None:
    """(B, P, M, K, C) by (B, P, K, N, C), into (B, P, M, N, C), or its sum, (B, 1, M, N, C)."""
    bodies, subsets, m, n, channels = out.shape
    *tile, warps = _BF16_TILE if a.dtype == torch.bfloat16 else _WIDE_TILE
    grid = blocks(channels, tile[0]) * blocks(m, tile[1]) * blocks(n, tile[2]), subsets, bodies
    strides = (x.stride()[:4] for x in (a, b, out))
    sizes = m, n, a.shape[3], channels, a.shape[1] // subsets
    launch(_product, grid, a, b, out, *strides, *sizes, *tile, num_warps=warps, num_stages=_STAGES)


class Aggregate(torch.autograd.Function):
    """``ops.aggregate``. Here the topologies are stored, as (P, B, V, V, C)."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
        bodies, joints, frames, subsets, channels = values.shape
        ctx.maps, ctx.dtype = mix.shape[2], mix.dtype
        padding = (0, -ctx.maps % 8)  # cuBLAS is fast only with aligned rows
        basis, mix = F.pad(basis.mT, padding).contiguous(), F.pad(mix.to(basis.dtype), padding)
        topologies = torch.bmm(basis.flatten(1, 2), mix.mT)
        topologies = topologies.view(subsets, bodies, joints, joints, channels)
        ctx.save_for_backward(values, basis, mix, topologies)
        y = values.new_empty(bodies, joints, frames, channels)
        _multiply(topologies.permute(1, 0, 3, 2, 4), values.movedim(3, 1), y[:, None])
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, basis, mix, topologies = ctx.saved_tensors
        g = g.contiguous()[:, None].expand(-1, len(mix), -1, -1, -1)
        d_values, d = torch.empty_like(values), torch.empty_like(topologies)
        _multiply(topologies.transpose(0, 1), g, d_values.movedim(3, 1))
        _multiply(values.movedim(3, 1), g.transpose(2, 3), d.transpose(0, 1))
        d_basis = torch.bmm(d.flatten(1, 3), mix).view_as(basis)
        d_mix = (d.flatten(2, 3).mT @ basis).sum(dim=1, dtype=ctx.dtype)
        return d_values, d_basis[..., : ctx.maps].mT, d_mix[..., : ctx.maps]
