"""Sums over frames, in float32 with no float32 copy of the features."""

from typing import Any

from torch import Tensor

from .lanes import LANES
from .launch import kernel, scratch, share
from .views import zeros


@kernel
def _sum_frames(x: Any, y: Any) -> None:
    bodies, joints, frames, channels = x.shape
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        for c in range(0, channels, LANES):
            total = zeros(x)
            for t in range(frames):
                total = total + x[b, v, t, c]
            y[b, v, c] = total


def sum_frames(x: Tensor) -> Tensor:
    y = scratch(x, *x.shape[:2], x.shape[3])
    _sum_frames(x, y)
    return y
