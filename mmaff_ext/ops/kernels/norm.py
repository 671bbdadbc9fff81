"""Batch norm, with the addition and the ReLU that follow it. ``ops/norm.py`` has the formulas.

``counts`` is how much each value of a body counts, of a total of 1.
"""

from typing import Any

import torch
from torch import Tensor

from .lanes import LANES, if_less, sqrt
from .launch import barrier, helper, kernel, scratch, share, thread, threads
from .views import item, zeros


@helper
def _merge(parts: Any, i: int, c: int, seen: float, mean: Any, spread: Any, count: float) -> None:
    """Chan's update of a mean and a sum of squared deviations, which loses no digits."""
    step = mean - parts[i, 0, c]
    rate = count / (seen + count)
    parts[i, 0, c] = parts[i, 0, c] + step * rate
    parts[i, 1, c] = parts[i, 1, c] + spread + step * step * (seen * rate)


@kernel
def _moments(x: Any, counts: Any, parts: Any, seen: Any, out: Any) -> None:
    bodies, joints, frames, channels = x.shape
    me, total = thread(), 0.0
    for c in range(0, channels, LANES):
        parts[me, 0, c] = parts[me, 1, c] = 0.0
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        count = item(counts, (b, 0))
        for c in range(0, channels, LANES):
            first = x[b, v, 0, c]
            sums = squares = zeros(x)
            for t in range(1, frames):
                step = x[b, v, t, c] - first
                sums, squares = sums + step, squares + step * step
            step = sums * (1 / frames)
            _merge(
                parts, me, c, total, first + step, (squares - sums * step) * count, count * frames
            )
        total += count * frames
    seen[me, 0] = total
    barrier()
    if me == 0:
        for i in range(1, threads()):
            count = item(seen, (i, 0))
            if count:
                for c in range(0, channels, LANES):
                    _merge(parts, 0, c, total, parts[i, 0, c], parts[i, 1, c], count)
                total += count
        for c in range(0, channels, LANES):
            out[0, c], out[1, c] = parts[0, 0, c], parts[0, 1, c] / total


def moments(x: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    count, channels = torch.get_num_threads(), x.shape[3]
    out = scratch(x, 2, channels)
    _moments(
        x,
        counts.expand(len(x), 1),
        scratch(x, count, 2, channels),
        scratch(x, count, LANES),
        out,
    )
    return out[0], out[1]


@helper
def _scale(var: Any, weight: Any, eps: float) -> Any:
    return weight / sqrt(var + eps)


@kernel
def _normalize(
    x: Any, mean: Any, var: Any, weight: Any, bias: Any, eps: float, add: Any, relu: float, y: Any
) -> None:
    bodies, joints, frames, channels = x.shape
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        for c in range(0, channels, LANES):
            center, scale, shift = mean[c], _scale(var[c], weight[c], eps), bias[c]
            for t in range(frames):
                value = (x[b, v, t, c] - center) * scale + shift
                if add.shape[0]:
                    value = value + add[b, v, t, c]
                y[b, v, t, c] = if_less(value, 0.0, 0.0, value) if relu else value


def normalize(x: Tensor, scaling: tuple, add: Tensor | None, relu: bool, inplace: bool) -> Tensor:
    x = x.contiguous()
    y = x if inplace else torch.empty_like(x)
    _normalize(x, *scaling, add if add is None else add.expand_as(x), relu, y)
    return y


@helper
def _passed(g: Any, y: Any, relu: float, at: tuple, normalized: Any) -> Any:
    """The gradient behind the ReLU, whose result is ``y`` if that was kept."""
    if not relu:
        return g[at]
    return if_less(0.0, y[at] if y.shape[0] else normalized, g[at], 0.0)


@kernel
def _backward(
    g: Any,
    x: Any,
    y: Any,
    counts: Any,
    mean: Any,
    var: Any,
    weight: Any,
    bias: Any,
    eps: float,
    relu: float,
    parts: Any,
    sums: Any,
    d_x: Any,
    d_add: Any,
) -> None:
    bodies, joints, frames, channels = x.shape
    me = thread()
    for c in range(0, channels, LANES):
        parts[me, 0, c] = parts[me, 1, c] = 0.0
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        for c in range(0, channels, LANES):
            center, scale, shift = mean[c], _scale(var[c], weight[c], eps), bias[c]
            products = total = zeros(x)
            for t in range(frames):
                step = x[b, v, t, c] - center
                d = _passed(g, y, relu, (b, v, t, c), step * scale + shift)
                products, total = products + d * step, total + d
            parts[me, 0, c], parts[me, 1, c] = parts[me, 0, c] + products, parts[me, 1, c] + total
    barrier()
    if me == 0:
        for c in range(0, channels, LANES):
            products = total = zeros(x)
            for i in range(threads()):
                products, total = products + parts[i, 0, c], total + parts[i, 1, c]
            sums[0, c], sums[1, c] = _scale(var[c], products, eps), total
    barrier()
    for line in share(bodies * joints):
        b, v = divmod(line, joints)
        part = item(counts, (b, 0))
        for c in range(0, channels, LANES):
            center, scale, shift = mean[c], _scale(var[c], weight[c], eps), bias[c]
            slope, level = _scale(var[c], sums[0, c], eps) * part, sums[1, c] * part
            for t in range(frames):
                step = x[b, v, t, c] - center
                d = _passed(g, y, relu, (b, v, t, c), step * scale + shift)
                d_x[b, v, t, c] = (d - level - step * slope) * scale
                if d_add.shape[0]:
                    d_add[b, v, t, c] = d


def gradients(
    g: Tensor, x: Tensor, y: Tensor | None, counts: Tensor, scaling: tuple, relu: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    channels = x.shape[3]
    parts, sums = scratch(x, torch.get_num_threads(), 2, channels), scratch(x, 2, channels)
    d_x, d_add = torch.empty_like(x), None if y is None else torch.empty_like(x)
    _backward(g, x, y, counts, *scaling, relu, parts, sums, d_x, d_add)
    return d_x, sums[0], sums[1], g if d_add is None else d_add
