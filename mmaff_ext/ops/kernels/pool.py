"""The maximum of each three frames."""

from typing import Any

from torch import Tensor

from .lanes import LANES, if_less, maximum
from .launch import kernel, share
from .views import zeros


@kernel
def _forward(x: Any, stride: float, y: Any) -> None:
    bodies, joints, frames, channels = x.shape
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        for c in range(0, channels, LANES):
            for i in range(y.shape[2]):
                t = i * int(stride)
                before, after = x[b, v, max(t - 1, 0), c], x[b, v, min(t + 1, frames - 1), c]
                y[b, v, i, c] = maximum(maximum(x[b, v, t, c], before), after)


@kernel
def _backward(x: Any, g: Any, stride: float, d_x: Any) -> None:
    bodies, joints, frames, channels = x.shape
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        for c in range(0, channels, LANES):
            i, d_before, d_own = 0, zeros(x), zeros(x)
            for t in range(frames):
                d_after = zeros(x)
                if t == i * int(stride):
                    # Of equal neighbours the middle one wins, so none does that lies outside.
                    before, after = x[b, v, max(t - 1, 0), c], x[b, v, min(t + 1, frames - 1), c]
                    own, d = x[b, v, t, c], g[b, v, i, c]
                    d_after = if_less(maximum(own, before), after, d, 0.0)
                    won = if_less(own, before, d - d_after, 0.0)
                    d_before, d_own = d_before + won, d_own + (d - d_after - won)
                    i += 1
                if t:
                    d_x[b, v, t - 1, c] = d_before
                d_before, d_own = d_own, d_after
            d_x[b, v, frames - 1, c] = d_before


def max_of_three(x: Tensor, stride: int) -> Tensor:
    bodies, joints, frames, channels = x.shape
    y = x.new_empty(bodies, joints, -(-frames // stride), channels)
    _forward(x, stride, y)
    return y


def max_of_three_backward(g: Tensor, x: Tensor, stride: int) -> Tensor:
    d_x = x.new_empty(x.shape)
    _backward(x, g, stride, d_x)
    return d_x
