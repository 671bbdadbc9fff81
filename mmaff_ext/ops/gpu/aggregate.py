"""SAGC's product of topologies and features, which is one small matrix product for each channel."""

import triton
import triton.language as tl
from torch import Tensor

from .launch import blocks, launch

CONFIG = dict(rows=32, columns=32, terms=32, width=16, cores=True, num_warps=8, num_stages=1)


@triton.jit(do_not_specialize=['m', 'n', 'k', 'subsets', 'summed'])
def _product(
    a, b, out, m, n, k, channels, subsets, summed,
    a_body, a_subset, a_m, a_k, b_body, b_subset, b_k, b_n, out_body, out_subset, out_m, out_n,
    rows: tl.constexpr, columns: tl.constexpr, terms: tl.constexpr, width: tl.constexpr, cores: tl.constexpr,
):  # fmt: skip
    index, across, down = tl.program_id(0), tl.cdiv(channels, width), tl.cdiv(n, columns)
    c = (index % across * width + tl.arange(0, width))[:, None, None]
    j = (index // across % down * columns + tl.arange(0, columns))[None, None, :]
    i = (index // across // down * rows + tl.arange(0, rows))[None, :, None]
    subset, body = tl.program_id(1), tl.program_id(2).to(tl.int64)
    a += body * a_body + subset * a_subset
    b += body * b_body + subset * b_subset
    in_a, in_b = (c < channels) & (i < m), (c < channels) & (j < n)
    total = tl.zeros(
        (width, rows, columns), tl.float64 if a.dtype.element_ty == tl.float64 else tl.float32
    )
    steps = tl.cdiv(k, terms)
    for step in range(summed * steps):
        p, t = step // steps, step % steps * terms + tl.arange(0, terms)
        left = tl.load(
            a + (p * a_subset + c + i * a_m + t[None, None, :] * a_k),
            in_a & (t[None, None, :] < k),
            0.0,
        )
        right = tl.load(
            b + (p * b_subset + c + j * b_n + t[None, :, None] * b_k),
            in_b & (t[None, :, None] < k),
            0.0,
        )
        if cores:
            total = tl.dot(left, right, total, input_precision='ieee', out_dtype=total.dtype)
        else:
            total += left.to(total.dtype) * right.to(total.dtype)
    out += body * out_body + subset * out_subset
    tl.store(out + (c + i * out_m + j * out_n), total, in_a & (j < n))


def product(a: Tensor, b: Tensor, out: Tensor) -> Tensor:
    """(B, P, M, K, C) by (B, P, K, N, C), into (B, P, M, N, C), or its sum, (B, 1, M, N, C)."""
    bodies, subsets, m, n, channels = out.shape
    config = CONFIG
    if a.element_size() > 2 and config['cores']:
        config = dict(rows=32, columns=16, terms=1, width=32, cores=False, num_warps=8)
    tiles = (
        blocks(m, config['rows']) * blocks(n, config['columns']) * blocks(channels, config['width'])
    )
    sizes = m, n, a.shape[3], channels, subsets, a.shape[1] // subsets
    strides = (stride for x in (a, b, out) for stride in x.stride()[:4])
    launch(_product, (tiles, subsets, bodies), a, b, out, *sizes, *strides, **config)
    return out
