"""SAGC's aggregation: a small matrix product for every channel, with one channel in each lane.

A thread takes one body and one register of channels at a time. It packs their operands into
workspaces of its own, which stay in cache, and makes their topologies there. A workspace that is
written in one shape and read in another is passed twice: ``flat_maps`` as ``maps``, and in the
forward pass ``topologies`` as ``left`` and ``fetched`` as ``right``.
"""

from typing import Any

import torch
from torch import Tensor

from .lanes import LANES
from .launch import helper, kernel, share, thread
from .packing import depth, dot, pack, packed_length, packed_workspace
from .views import item, prefetch, registers, zeros

#: A tile of sums, and a row and a column of its operands, fill the CPU's registers.
_ROWS, _COLUMNS = 5, LANES // 4


@helper
def _fetch(x: Any, b: int, c: int, workspace: Any, to: int) -> None:
    """``workspace[p, i, k, to]`` gets ``x[p, b, i, k, c]``, packed along k."""
    subsets, _, rows, terms, _ = x.shape
    me, step = thread(), depth(workspace)
    for i in range(rows):
        for p in range(subsets):
            for k in range(0, terms, step):
                for j in range(step):
                    prefetch(x, (p, b, i + 2, k + j, c))
                second = x[p, b, i, k + 1, c] if k + 1 < terms else zeros(x)
                workspace[me, p, i, k // step, to] = pack(workspace, x[p, b, i, k, c], second)


@helper
def _make_topologies(mix: Any, c: int, weights: Any, maps: Any, workspace: Any) -> None:
    """``workspace[p, i, k]`` sums ``mix[p, r] * maps[p, r, i, k]`` over r, packed along k."""
    _fetch(mix, 0, c, weights, 0)
    _, subsets, terms, joints, _, _ = maps.shape
    me, step, sums = thread(), depth(workspace), registers(mix, _ROWS, 2)
    for p in range(subsets):
        for top in range(0, joints, _ROWS):
            for k in range(0, joints, 2):
                for i in range(_ROWS):
                    sums[i, 0, 0] = sums[i, 1, 0] = 0.0
                for r in range(terms):
                    weight = weights[me, p, 0, r, 0]
                    for i in range(_ROWS):
                        for j in range(2):
                            at = me, p, r, min(top + i, joints - 1), min(k + j, joints - 1), 0
                            sums[i, j, 0] = dot(sums[i, j, 0], weight, item(maps, at))
                # Past the last joint, the other operand holds zeros.
                for i in range(_ROWS):
                    row = min(top + i, joints - 1)
                    workspace[me, p, row, k // step, 0] = pack(
                        workspace, sums[i, 0, 0], sums[i, 1, 0]
                    )
                    if step == 1 and k + 1 < joints:
                        workspace[me, p, row, k + 1, 0] = pack(
                            workspace, sums[i, 1, 0], sums[i, 1, 0]
                        )


@helper
def _multiply(left: Any, right: Any, b: int, c: int, out: Any) -> None:
    """``out[p, b, i, j]`` is the sum over k of ``left[p, i, k] * right[0, j, k]``.

    A tile that overhangs the result repeats its last row or column.
    """
    subsets, _, rows, columns, _ = out.shape
    me, sums = thread(), registers(out, _ROWS, _COLUMNS)
    for p in range(subsets):
        for top in range(0, rows, _ROWS):
            for start in range(0, columns, _COLUMNS):
                for i in range(_ROWS):
                    for j in range(_COLUMNS):
                        sums[i, j, 0] = 0.0
                        prefetch(out, (p, b, top + i, start + j + _COLUMNS, c))
                for k in range(left.shape[3]):
                    for i in range(_ROWS):
                        factor = left[me, p, min(top + i, rows - 1), k, 0]
                        for j in range(_COLUMNS):
                            other = right[me, 0, min(start + j, columns - 1), k, 0]
                            sums[i, j, 0] = dot(sums[i, j, 0], factor, other)
                for i in range(_ROWS):
                    for j in range(_COLUMNS):
                        row, column = min(top + i, rows - 1), min(start + j, columns - 1)
                        out[p, b, row, column, c] = sums[i, j, 0]


@helper
def _start(task: int, first: int, channels: int, basis: Any, maps: Any) -> tuple[int, int]:
    """A task's body and first channel. A new body's maps are fetched."""
    b, group = divmod(task, -(-channels // LANES))
    if task == first or group == 0:
        for pair in range(0, basis.shape[4], LANES):
            _fetch(basis, b, pair, maps, pair)
    return b, group * LANES


@kernel
def _forward(
    values: Any,
    basis: Any,
    mix: Any,
    flat_maps: Any,
    weights: Any,
    maps: Any,
    topologies: Any,
    fetched: Any,
    left: Any,
    right: Any,
    y: Any,
) -> None:
    _, bodies, _, _, channels = values.shape
    tasks = share(bodies * -(-channels // LANES))
    for task in tasks:
        b, c = _start(task, tasks.start, channels, basis, flat_maps)
        _make_topologies(mix, c, weights, maps, topologies)
        _fetch(values, b, c, fetched, 0)
        _multiply(left, right, b, c, y)


@kernel
def _backward(
    values: Any,
    basis: Any,
    mix: Any,
    flat_maps: Any,
    weights: Any,
    maps: Any,
    g: Any,
    g_t: Any,
    topologies: Any,
    fetched: Any,
    d_y: Any,
    d_y_t: Any,
    d_values: Any,
    d_topologies: Any,
) -> None:
    _, bodies, _, _, channels = values.shape
    tasks = share(bodies * -(-channels // LANES))
    for task in tasks:
        b, c = _start(task, tasks.start, channels, basis, flat_maps)
        _fetch(values, b, c, fetched, 0)
        _fetch(g, b, c, d_y, 0)
        _multiply(fetched, d_y, b, c, d_topologies)
        _make_topologies(mix, c, weights, maps, topologies)
        _fetch(g_t, b, c, d_y_t, 0)
        _multiply(topologies, d_y_t, b, c, d_values)


def _workspace(x: Tensor, subsets: int, rows: int, terms: int) -> Tensor:
    """An odd pitch spreads a column over the cache's sets."""
    length = packed_length(x, terms)
    return packed_workspace(x, subsets, rows, length | 1, LANES)[:, :, :, :length]


def _factors(basis: Tensor, mix: Tensor, joints: int) -> tuple[Tensor, ...]:
    """The topologies' factors, and their workspaces. That of the maps is also given as squares."""
    subsets, _, terms, pairs = basis.shape
    length = packed_length(basis, terms)
    maps = packed_workspace(basis, subsets, 1, length, pairs + -pairs % LANES)
    squares = maps[:, :, 0, :, :pairs].unflatten(3, (joints, joints, 1))
    return (
        basis[:, :, None],
        mix[:, None, None],
        maps,
        _workspace(basis, subsets, 1, terms),
        squares,
    )


def aggregate(values: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
    """(P, B, V, T, C) values, (P, B, R, V * V) maps and (P, R, C) weights to (B, V, T, C)."""
    subsets, _, joints, frames, _ = values.shape
    *factors, squares = _factors(basis, mix, joints)
    # With the subsets side by side, the sum over them is inside one product.
    length = packed_length(values, joints)
    workspaces = [
        packed_workspace(values, rows, subsets, length, LANES) for rows in (joints, frames)
    ]
    y = values.new_empty(values.shape[1:])
    _forward(
        values.transpose(2, 3),
        *factors,
        squares.transpose(3, 4),
        *(workspace.transpose(1, 2) for workspace in workspaces),
        *(workspace.flatten(2, 3)[:, None] for workspace in workspaces),
        y[None],
    )
    return y


def aggregate_backward(
    g: Tensor, values: Tensor, basis: Tensor, mix: Tensor
) -> tuple[Tensor, Tensor]:
    """The gradients of the values and of the topologies, (P, B, V * V, C)."""
    subsets, bodies, joints, frames, channels = values.shape
    shapes = (
        (subsets, joints, joints),
        (subsets, joints, frames),
        (1, joints, frames),
        (1, frames, joints),
    )
    d_values = torch.empty_like(values)
    d_topologies = values.new_empty(subsets, bodies, joints, joints, channels)
    _backward(
        values,
        *_factors(basis, mix, joints),
        g[None],
        g[None].transpose(2, 3),
        *(_workspace(values, *shape) for shape in shapes),
        d_values,
        d_topologies,
    )
    return d_values, d_topologies.flatten(2, 3)
