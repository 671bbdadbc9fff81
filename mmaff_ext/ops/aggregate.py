"""SAGC's channel-wise graph convolution."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .pointwise import pointwise


def _topology(maps: Tensor, mix: Tensor, joints: int) -> Tensor:
    return pointwise(maps, mix).view(-1, joints, joints)


def _weight_gradient(d_out: Tensor, inputs: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.bmm(d_out, inputs.mT).sum(dim=0, dtype=dtype)


class _Aggregate(torch.autograd.Function):
    """Sums over subsets happen inside the products, and topologies are remade, not stored."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, theta: Tensor, theta_bias: Tensor, basis: Tensor, mix: Tensor
    ) -> Tensor:
        bodies, _, joints, frames = x.shape
        y = x.new_empty(bodies, theta.shape[1], joints, frames)
        values = []
        for p, bias in enumerate(theta_bias.to(x.dtype)):
            values.append(pointwise(x, theta[p]).add_(bias[:, None, None]).flatten(0, 1))
            y.flatten(0, 1).baddbmm_(_topology(basis[p], mix[p], joints), values[p], beta=min(p, 1))
        ctx.save_for_backward(x, theta, basis, mix, *values)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, ...]:
        x, theta, basis, mix, *values = ctx.saved_tensors
        bodies, channels, joints, _ = g.shape
        g = g.contiguous().flatten(0, 1)
        d_x = torch.empty_like(x)
        per_subset = []
        for p, transposed in enumerate(theta.to(x.dtype).mT):
            d_values = torch.bmm(_topology(basis[p], mix[p], joints).mT, g)
            d_values = d_values.view(bodies, channels, -1)
            d_bias = d_values.sum(dim=2).sum(dim=0, dtype=theta.dtype)
            d_x.flatten(2).baddbmm_(transposed.expand(bodies, -1, -1), d_values, beta=min(p, 1))
            d_theta = _weight_gradient(d_values, x.flatten(2), theta.dtype)
            d_topology = torch.bmm(g, values[p].mT).view(bodies, channels, -1)
            d_mix = _weight_gradient(d_topology, basis[p], mix.dtype)
            per_subset.append((d_theta, d_bias, pointwise(d_topology, mix[p].T), d_mix))
        return d_x, *map(torch.stack, zip(*per_subset, strict=True))


def aggregate(x: Tensor, theta: Tensor, theta_bias: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
    """Sum over subsets p of topology_p @ theta_p(x), with a topology per body and channel.

    Args:
        x: (B, I, V, T) features.
        theta: (P, C, I) weights.
        theta_bias: (P, C).
        basis: (P, B, R, V * V) joint-by-joint maps.
        mix: (P, C, R), which combines ``basis`` into each channel's topology.

    Returns:
        (B, C, V, T) features.
    """
    return _Aggregate.apply(x.contiguous(), theta, theta_bias, basis.contiguous(), mix)
