"""Batch norm, with the addition and the ReLU that follow it. ``ops/norm.py`` has the formulas.

``counts`` is how much each value of a body counts, of a total of 1. Sums over the rows take two
kernels, and no atomic operation, so they are the same in every run.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import blocks, launch, read, rectify, scratch, tile

_HEIGHT = tl.constexpr(32)
#: The rows of a program that sums nothing. It reads each channel's constants once for them all.
_TALL = 128
#: The most partial sums of a channel, and the channels that one program adds them up for.
_PARTS, _FEW = tl.constexpr(512), tl.constexpr(8)
_kernel = triton.jit(do_not_specialize=['rows', 'size', 'count'])


@triton.jit
def _count(counts: tl.tensor, r: tl.tensor, rows: tl.tensor, size: tl.tensor) -> Any:
    return read(counts + r.to(tl.int32) // size, r < rows)


@triton.jit
def _store_parts(
    parts: tl.tensor, first: tl.tensor, second: tl.tensor, c: tl.tensor, channels: tl.tensor
) -> None:
    parts += tl.program_id(0) * 2 * channels + c
    tl.store(parts, tl.sum(first, 0, keep_dims=True), c < channels)
    tl.store(parts + channels, tl.sum(second, 0, keep_dims=True), c < channels)


@triton.jit
def _add_parts(parts: tl.tensor, count: tl.tensor, channels: tl.tensor) -> Any:
    i, c = tl.arange(0, _PARTS)[:, None], tl.program_id(0) * _FEW + tl.arange(0, _FEW)
    parts += i * 2 * channels + c[None, :]
    inside = (i < count) & (c[None, :] < channels)
    return c, tl.sum(read(parts, inside), 0), tl.sum(read(parts + channels, inside), 0)


@_kernel
def _moment_parts(
    x: tl.tensor, counts: tl.tensor, parts: tl.tensor, rows: tl.tensor, size: tl.tensor,
    channels: tl.tensor,
) -> None:  # fmt: skip
    _, c, _ = tile(tl.program_id(0), _HEIGHT, rows, channels)
    origin = read(x + c, c < channels)  # near the mean, so that squares lose no digits
    sums = tl.zeros((_HEIGHT, c.shape[1]), origin.dtype)
    squares = tl.zeros_like(sums)
    for i in tl.range(tl.program_id(0), tl.cdiv(rows, _HEIGHT), tl.num_programs(0), num_stages=4):
        r, _c, inside = tile(i, _HEIGHT, rows, channels)
        step = read(x + r * channels + c, inside) - origin
        counted = step * _count(counts, r, rows, size)
        sums += counted
        squares += counted * step
    _store_parts(parts, sums, squares, c, channels)


@_kernel
def _moments(
    x: tl.tensor, parts: tl.tensor, out: tl.tensor, count: tl.tensor, channels: tl.tensor
) -> None:
    c, step, squares = _add_parts(parts, count, channels)
    tl.store(out + c, read(x + c, c < channels) + step, c < channels)
    tl.store(out + channels + c, rectify(squares - step * step), c < channels)


def _sizes(x: Tensor) -> tuple[int, int, int]:
    """All rows, those of one body, and the channels."""
    bodies, joints, frames, channels = x.shape
    return bodies * joints * frames, joints * frames, channels


def _sum_rows(kernel: Any, x: Tensor, *arguments: Any, **options: Any) -> Tensor:
    rows, _, channels = sizes = _sizes(x)
    count = min(blocks(rows, 4 * _HEIGHT), blocks(int(_PARTS), blocks(channels)))
    parts = scratch(x, count, 2, channels)
    launch(kernel, (count, blocks(channels)), x, *arguments, parts, *sizes, **options)
    return parts


def _each_tile(kernel: Any, x: Tensor, *arguments: Any, **options: Any) -> None:
    rows, _, channels = sizes = _sizes(x)
    grid = blocks(rows, _TALL), blocks(channels)
    launch(kernel, grid, x, *arguments, *sizes, height=_TALL, **options)


def moments(x: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    parts, channels = _sum_rows(_moment_parts, x, counts), x.shape[3]
    out = scratch(x, 2, channels)
    launch(_moments, (blocks(channels, _FEW),), x, parts, out, len(parts), channels)
    return out[0], out[1]


@_kernel
def _track(
    mean: tl.tensor, var: tl.tensor, offset: tl.tensor, means: tl.tensor, variances: tl.tensor,
    batches: tl.tensor, momentum: tl.tensor, count: tl.tensor, channels: tl.tensor,
) -> None:  # fmt: skip
    seen = tl.load(batches) + 1
    for start in range(0, channels, 256):
        c = start + tl.arange(0, 256)
        inside = c < channels
        new, spread = read(mean + c, inside), read(var + c, inside)
        rate = 1 / seen.to(new.dtype) if momentum is None else momentum
        if offset is not None:
            new += read(offset + c, inside)
        spread += spread / (count - 1)
        old, old_spread = read(means + c, inside), read(variances + c, inside)
        tl.store(means + c, old + (new - old) * rate, inside)
        tl.store(variances + c, old_spread + (spread - old_spread) * rate, inside)
    tl.debug_barrier()  # every thread has read it
    tl.store(batches, seen)


def track(norm: Any, mean: Tensor, var: Tensor, offset: Tensor | None, count: int) -> None:
    running = norm.running_mean, norm.running_var, norm.num_batches_tracked
    launch(_track, (1,), mean, var, offset, *running, norm.momentum, count, len(mean))


@triton.jit
def _scaling(by: tl.tuple, eps: tl.constexpr, c: tl.tensor, channels: tl.tensor) -> Any:
    mean, var, weight, bias = by
    inside = c < channels
    inv_std = tl.rsqrt(read(var + c, inside) + eps)
    scale = read(weight + c, inside) * inv_std
    return read(mean + c, inside), inv_std, scale, read(bias + c, inside)


@_kernel
def _normalize(
    x: tl.tensor, by: tl.tuple, eps: tl.constexpr, add: tl.tensor, y: tl.tensor, rows: tl.tensor,
    size: tl.tensor, channels: tl.tensor, relu: tl.constexpr, per_body: tl.constexpr,
    height: tl.constexpr,
) -> None:  # fmt: skip
    r, c, inside = tile(tl.program_id(0), height, rows, channels)
    values = read(x + r * channels + c, inside)
    center, _, scale, shift = _scaling(by, eps, c, channels)
    values = (values - center) * scale + shift
    if add is not None:
        values += read(add + (r.to(tl.int32) // size if per_body else r) * channels + c, inside)
    tl.store(y + r * channels + c, rectify(values) if relu else values, inside)


def normalize(x: Tensor, scaling: tuple, add: Tensor | None, relu: bool, inplace: bool) -> Tensor:
    x = x.contiguous()
    y = x if inplace else torch.empty_like(x)
    per_body = add is not None and add.shape == (len(x), 1, 1, x.shape[3])
    if add is not None:
        add = (add if per_body else add.expand_as(x)).contiguous()
    _each_tile(_normalize, x, tuple(scaling[:4]), scaling[4], add, y, relu=relu, per_body=per_body)
    return y


@triton.jit
def _passed(
    g: tl.tensor, y: tl.tensor, at: tl.tensor, inside: tl.tensor, normalized: tl.tensor,
    relu: tl.constexpr,
) -> Any:  # fmt: skip
    """The gradient behind the ReLU, whose result is ``y`` if that was kept."""
    d = read(g + at, inside)
    if relu:
        if y is not None:
            normalized = read(y + at, inside)
        d = tl.where(normalized > 0, d, 0.0)
    return d


@_kernel
def _gradient_parts(
    x: tl.tensor, g: tl.tensor, y: tl.tensor, by: tl.tuple, eps: tl.constexpr, parts: tl.tensor,
    rows: tl.tensor, size: tl.tensor, channels: tl.tensor, relu: tl.constexpr,
) -> None:  # fmt: skip
    _, c, _ = tile(tl.program_id(0), _HEIGHT, rows, channels)
    center, inv_std, scale, shift = _scaling(by, eps, c, channels)
    products = tl.zeros((_HEIGHT, c.shape[1]), center.dtype)
    total = tl.zeros_like(products)
    for i in tl.range(tl.program_id(0), tl.cdiv(rows, _HEIGHT), tl.num_programs(0), num_stages=3):
        r, _c, inside = tile(i, _HEIGHT, rows, channels)
        step = read(x + r * channels + c, inside) - center
        d = _passed(g, y, r * channels + c, inside, step * scale + shift, relu)
        products += d * step
        total += d
    _store_parts(parts, products * inv_std, total, c, channels)


@_kernel
def _gradient_sums(
    parts: tl.tensor, sums: tl.tensor, count: tl.tensor, channels: tl.tensor
) -> None:
    c, products, total = _add_parts(parts, count, channels)
    tl.store(sums + c, products, c < channels)
    tl.store(sums + channels + c, total, c < channels)


@_kernel
def _gradients(
    x: tl.tensor, g: tl.tensor, y: tl.tensor, by: tl.tuple, eps: tl.constexpr, counts: tl.tensor,
    sums: tl.tensor, d_x: tl.tensor, d_add: tl.tensor, rows: tl.tensor, size: tl.tensor,
    channels: tl.tensor, relu: tl.constexpr, height: tl.constexpr,
) -> None:  # fmt: skip
    # Last rows first: the cache still has them.
    r, c, inside = tile(tl.num_programs(0) - 1 - tl.program_id(0), height, rows, channels)
    at = r * channels + c
    center, inv_std, scale, shift = _scaling(by, eps, c, channels)
    step = read(x + at, inside) - center
    d = _passed(g, y, at, inside, step * scale + shift, relu)
    slope, level = read(sums + c, c < channels) * inv_std, read(sums + channels + c, c < channels)
    tl.store(d_x + at, (d - (level + step * slope) * _count(counts, r, rows, size)) * scale, inside)
    if d_add is not None:
        tl.store(d_add + at, d, inside)


def gradients(
    g: Tensor, x: Tensor, y: Tensor | None, counts: Tensor, scaling: tuple, relu: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    parts, channels = (
        _sum_rows(_gradient_parts, x, g, y, tuple(scaling[:4]), scaling[4], relu=relu),
        x.shape[3],
    )
    sums = scratch(x, 2, channels)
    launch(_gradient_sums, (blocks(channels, _FEW),), parts, sums, len(parts), channels)
    d_x, d_add = torch.empty_like(x), None if y is None else torch.empty_like(x)
    _each_tile(
        _gradients, x, g, y, tuple(scaling[:4]), scaling[4], counts, sums, d_x, d_add, relu=relu
    )
    return d_x, sums[0], sums[1], g if d_add is None else d_add
