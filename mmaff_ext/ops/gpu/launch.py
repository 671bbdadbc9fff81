"""What all kernels share: how they are started, and the type that they compute in."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

#: A program takes this many channels of a row, which in bf16 are one line of the cache.
WIDTH = tl.constexpr(64)


def blocks(size: int, block: Any = WIDTH) -> int:
    return -(-size // int(block))


def launch(kernel: Any, grid: tuple[int, ...], x: Tensor, *arguments: Any, **options: Any) -> None:
    """Triton would use the current device, and not that of ``x``."""
    with torch.cuda.device(x.get_device()):
        kernel[grid](x, *arguments, enable_fp_fusion=True, **options)


def scratch(x: Tensor, *shape: int) -> Tensor:
    return x.new_empty(shape, dtype=torch.promote_types(x.dtype, torch.float32))


def as_rows(x: Tensor) -> Tensor:
    """(..., C) to (rows, C), with no copy if it is some of a contiguous tensor's channels."""
    rows = x.reshape(-1, x.shape[-1])
    return rows if rows.stride(1) == 1 else rows.contiguous()


@triton.jit
def read(pointers: tl.tensor, mask: tl.tensor) -> Any:
    """In float32 at least, and zero outside ``mask``."""
    values = tl.load(pointers, mask, 0.0)
    if values.dtype != tl.float64:
        values = values.to(tl.float32)
    return values


@triton.jit
def rectify(x: tl.tensor) -> Any:
    """A ReLU that keeps NaN."""
    return tl.where(x < 0, 0.0, x)


@triton.jit
def tile(index: tl.tensor, height: tl.constexpr, rows: tl.tensor, channels: tl.tensor) -> Any:
    """The rows (height, 1) and channels (1, WIDTH) of a tile, and which of its places exist."""
    r = (tl.arange(0, height)[:, None] + index * height).to(tl.int64)
    c = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)[None, :]
    return r, c, (r < rows) & (c < channels)
