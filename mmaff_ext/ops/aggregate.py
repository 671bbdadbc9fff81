"""SAGC's channel-wise graph convolution."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import gpu, kernels
from .convolve import pointwise
from .dispatch import kernels_for
from .recompute import reading, recomputable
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


def _product(weight: Tensor, batch: Tensor) -> Tensor:
    # `@` would copy the batch to transpose it, and ONNX would copy an expanded weight.
    return weight @ batch if is_traced() else torch.bmm(weight.expand(len(batch), -1, -1), batch)


def subset_values(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Map (B, V, T, I) to (B, V, T, P, C), in the order in memory that ``aggregate`` reads fastest.

    Args:
        weight, bias: (P, C, I) and (P, C).
    """
    if kernels_for(x):
        return pointwise(x, weight.flatten(0, 1), bias.flatten()).unflatten(3, bias.shape)
    with reading(x):
        rows = weight.to(x.dtype).transpose(0, 1).flatten(0, 1)
        values = _product(rows, x.flatten(1, 2).transpose(1, 2))
    values = values.add_(bias.to(x.dtype).T.reshape(-1, 1))
    return values.view(-1, *bias.shape[::-1], *x.shape[1:3]).permute(0, 3, 4, 2, 1)


def _by_batched_products(values: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
    """With channels first, each body's and channel's subsets are one pair of matrices."""
    values, mix = values.permute(0, 4, 3, 1, 2), mix.to(values.dtype)
    _, channels, subsets, joints, frames = values.shape

    def make_topologies() -> Tensor:
        return torch.stack([_product(mix[p], basis[p]) for p in range(len(mix))], dim=2)

    with reading(values):
        topologies = recomputable(make_topologies(), make_topologies)
    with reading(topologies):
        left = topologies.view(-1, subsets * joints, joints).transpose(1, 2)
        y = torch.bmm(left, values.reshape(-1, subsets * joints, frames))
    return y.view(-1, channels, joints, frames).permute(0, 2, 3, 1).contiguous()


def aggregate(values: Tensor, basis: Tensor, mix: Tensor) -> Tensor:
    """Sum over subsets p of topology_p @ values_p, with a topology per body and channel.

    Except by the GPU kernels, topologies are recomputed in the backward pass, not stored.

    Args:
        values: (B, V, T, P, C).
        basis: (P, B, R, V * V) maps, from each source joint to each target joint.
        mix: (P, C, R), which combines ``basis`` into each channel's topology.

    Returns:
        (B, V, T, C) features, in the type of ``basis``.
    """
    if values.dtype != basis.dtype:
        values = values.to(basis.dtype)
    if gpu.supports(values):
        return gpu.aggregate.Aggregate.apply(values.contiguous(), basis, mix)
    if not kernels.supports(values):
        return _by_batched_products(values, basis, mix)
    return _Aggregate.apply(values.contiguous().movedim(3, 0), basis, mix)
