"""SAGC's channel-wise graph convolution."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .pointwise import product, weight_gradient
from .tracing import is_traced

#: A CPU takes bodies in groups whose values fill about this many bytes, so they stay in cache.
_GROUP_BYTES = 5 << 20


def _groups(x: Tensor, theta: Tensor) -> list[slice]:
    if not x.is_cpu:
        return [slice(None)]
    threads = torch.get_num_threads()
    per_body = len(theta) * x.shape[2] * x.shape[3] * x.element_size()
    size = max(_GROUP_BYTES // (per_body * threads), 1) * threads
    return [slice(start, start + size) for start in range(0, len(x), size)]


def _topologies(basis: Tensor, mix: Tensor, joints: int) -> Tensor:
    """Each body's and channel's subsets, one above another: (B * C, P * V, V)."""
    subsets = [product(maps, weights) for maps, weights in zip(basis, mix, strict=True)]
    return torch.stack(subsets, dim=2).view(-1, len(subsets) * joints, joints)


def _forward(
    x: Tensor, theta: Tensor, bias: Tensor, basis: Tensor, mix: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The result, (B * C, V, T), and the values that were aggregated, (B * C, P * V, T)."""
    joints, frames = x.shape[2:]
    values = product(x.flatten(2), theta, bias).view(-1, len(mix) * joints, frames)
    return torch.bmm(_topologies(basis, mix, joints).transpose(1, 2), values, out=out), values


class _Aggregate(torch.autograd.Function):
    """Topologies are remade in the backward pass, not stored."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, theta: Tensor, bias: Tensor, basis: Tensor, mix: Tensor
    ) -> Tensor:
        ctx.groups, ctx.dtype = _groups(x, theta), theta.dtype
        theta, bias, mix = (weight.to(x.dtype) for weight in (theta, bias, mix))
        y = x.new_empty(len(x), mix.shape[1], *x.shape[2:])
        values = []
        for group in ctx.groups:
            _, kept = _forward(x[group], theta, bias, basis[:, group], mix, y[group].flatten(0, 1))
            if any(ctx.needs_input_grad):
                values.append(kept)
        ctx.save_for_backward(x, theta, basis, mix, *values)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, ...]:
        x, theta, basis, mix, *values = ctx.saved_tensors
        subsets, channels, _ = mix.shape
        d_x, d_basis = torch.empty_like(x), torch.empty_like(basis)
        d_theta, d_bias, d_mix = (
            torch.zeros_like(like, dtype=ctx.dtype) for like in (theta, theta[:, 0], mix)
        )
        theta_t, mix_t = theta.T.contiguous(), mix.mT.contiguous()
        for group, kept in zip(ctx.groups, values, strict=True):
            inputs, maps, d_y = x[group].flatten(2), basis[:, group], g[group].flatten(0, 1)
            bodies = len(inputs)
            d_values = torch.bmm(_topologies(maps, mix, x.shape[2]), d_y)
            d_values = d_values.view(bodies, subsets * channels, -1)
            d_bias += d_values.sum(dim=2).sum(dim=0, dtype=ctx.dtype)
            d_theta += weight_gradient(inputs, d_values, ctx.dtype)
            d_x[group] = product(d_values, theta_t).view_as(x[group])
            d_topologies = torch.bmm(kept, d_y.mT).view(bodies, channels, subsets, -1)
            for p, d_topology in enumerate(d_topologies.movedim(2, 0).contiguous()):
                d_mix[p] += weight_gradient(maps[p], d_topology, ctx.dtype)
                d_basis[p, group] = product(d_topology, mix_t[p])
        return d_x, d_theta, d_bias, d_basis, d_mix


def aggregate(x: Tensor, theta: Tensor, theta_bias: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
    """Sum over subsets p of topology_p @ theta_p(x), with a topology per body and channel.

    Args:
        x: (B, I, V, T) features.
        theta: (P, C, I) weights.
        theta_bias: (P, C).
        basis: (P, B, R, V * V) maps, from each source joint to each target joint.
        mix: (P, C, R), which combines ``basis`` into each channel's topology.

    Returns:
        (B, C, V, T) features.
    """
    # With a channel's subsets side by side, the sum over them is inside one product.
    weights = theta.transpose(0, 1).flatten(0, 1), theta_bias.T.flatten()
    if is_traced():
        return _forward(x, *weights, basis, mix)[0].view(-1, mix.shape[1], *x.shape[2:])
    return _Aggregate.apply(x.contiguous(), *weights, basis.contiguous(), mix)
