"""SAGC's channel-wise graph convolution."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import kernels
from .convolve import pointwise
from .remake import remade
from .tracing import is_traced


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
        mix = mix.mT.contiguous()
        ctx.save_for_backward(values, basis, mix)
        return kernels.aggregate.aggregate(values, basis, mix)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, basis, mix = ctx.saved_tensors
        d_values, d_topologies = kernels.aggregate.aggregate_backward(
            g.contiguous(), values, basis, mix
        )
        d_basis = mix.to(basis.dtype)[:, None] @ d_topologies.mT
        return d_values, d_basis, (basis @ d_topologies).sum(dim=1, dtype=mix.dtype).mT


def _by_batched_products(
    x: Tensor, theta: Tensor, bias: Tensor, basis: Tensor, mix: Tensor
) -> Tensor:
    """With channels first, each body's and channel's subsets are one pair of matrices."""
    joints, frames = x.shape[1:3]
    subsets, channels, _ = mix.shape
    theta, bias, mix = (weight.to(x.dtype) for weight in (theta, bias, mix))

    def product(weight: Tensor, batch: Tensor) -> Tensor:
        # `@` would copy the batch to transpose it, and ONNX would copy an expanded weight.
        return (
            weight @ batch if is_traced() else torch.bmm(weight.expand(len(batch), -1, -1), batch)
        )

    def make_topologies() -> Tensor:
        return torch.stack([product(mix[p], basis[p]) for p in range(subsets)], dim=2)

    values = product(theta.transpose(0, 1).flatten(0, 1), x.flatten(1, 2).transpose(1, 2))
    values = values.add_(bias.T.reshape(-1, 1)).view(-1, subsets * joints, frames)
    topologies = make_topologies()
    with remade(topologies, make_topologies):
        y = torch.bmm(topologies.view(-1, subsets * joints, joints).transpose(1, 2), values)
    return y.view(-1, channels, joints, frames).permute(0, 2, 3, 1).contiguous()


def aggregate(x: Tensor, theta: Tensor, theta_bias: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
    """Sum over subsets p of topology_p @ theta_p(x), with a topology per body and channel.

    Topologies are remade in the backward pass, not stored.

    Args:
        x: (B, V, T, I) features.
        theta: (P, C, I) weights.
        theta_bias: (P, C).
        basis: (P, B, R, V * V) maps, from each source joint to each target joint.
        mix: (P, C, R), which combines ``basis`` into each channel's topology.

    Returns:
        (B, V, T, C) features.
    """
    if not kernels.take(x):
        return _by_batched_products(x, theta, theta_bias, basis, mix)
    values = pointwise(x, theta.flatten(0, 1), theta_bias.flatten())
    return _Aggregate.apply(values.unflatten(3, theta_bias.shape).movedim(3, 0), basis, mix)
