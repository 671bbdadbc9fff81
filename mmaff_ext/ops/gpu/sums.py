"""Sums over frames, in float32 with no float32 copy of the features."""

import triton
import triton.language as tl
from torch import Tensor

from .launch import blocks, launch, read, scratch, tile


@triton.jit(do_not_specialize=['lines', 'frames'])
def _sum_frames(
    x: tl.tensor, y: tl.tensor, lines: tl.tensor, frames: tl.tensor, channels: tl.tensor
) -> None:
    line, c, inside = tile(tl.program_id(0), 4, lines, channels)
    t = tl.arange(0, 16)[:, None, None]
    places = x + (line * frames * channels + c)[None] + t * channels
    total = read(places, inside[None] & (t < frames))
    for start in range(16, frames, 16):
        total += read(places + start * channels, inside[None] & (start + t < frames))
    tl.store(y + line * channels + c, tl.sum(total, 0), inside)


def sum_frames(x: Tensor) -> Tensor:
    bodies, joints, frames, channels = x.shape
    y, lines = scratch(x, bodies, joints, channels), bodies * joints
    launch(_sum_frames, (blocks(lines, 4), blocks(channels)), x, y, lines, frames, channels)
    return y
