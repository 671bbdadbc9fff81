"""Spatial attention graph convolution (SAGC), the spatial half of a STAF block."""

import torch
from torch import Tensor, nn

from ..ops import Bodies, aggregate, sum_frames
from .layers import BodyNorm, Pointwise, Projection


class SAGC(nn.Module):
    """A graph convolution whose topology is refined per body and channel (Eq. 2-4).

    For each subset p of the graph::

        Q = sigma(tanh(phi(mean_t x)[u] - psi(mean_t x)[v]))
        y_p = (beta * Q + A) @ theta(x)

    The output is ReLU(BN(sum_p y_p) + shortcut(x)). Each of phi, psi, theta and sigma holds the
    layers of all subsets, one after another along its output channels.

    Args:
        graph: (P, V, V), the initial A.
        rank: The width of phi and psi.
    """

    pairs: Tensor

    def __init__(self, in_channels: int, out_channels: int, graph: Tensor, *, rank: int) -> None:
        super().__init__()
        subsets, joints, _ = graph.shape
        # (a, b) @ pairs is a[u] - b[v] for every v and, within it, every u.
        eye = torch.eye(joints)
        pairs = torch.cat([eye.repeat(1, joints), -eye.repeat_interleave(joints, dim=1)])
        self.register_buffer('pairs', pairs, persistent=False)
        self.graph = nn.Parameter(graph.clone())
        self.beta = nn.Parameter(torch.zeros(1))
        self.phi_psi = Pointwise(in_channels, 2 * subsets * rank, parts=2 * subsets)
        self.sigma = Pointwise(rank, subsets * out_channels, parts=subsets)
        self.theta = Pointwise(in_channels, subsets * out_channels, parts=subsets)
        self.norm = BodyNorm(out_channels)
        nn.init.constant_(self.norm.weight, 1e-6)
        self.shortcut = (
            Projection(in_channels, out_channels) if in_channels != out_channels else None
        )

    def topology_factors(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """(beta * Q + A).T as maps (P, B, R + 2, V * V) and their mixing weights (P, C, R + 2).

        A map of ones carries sigma's bias and one more carries A, so a single product makes the
        topology, which is the largest tensor of the block.
        """
        subsets = len(self.graph)
        # The mean over frames commutes with phi and psi.
        pooled = sum_frames(x).to(self.graph.dtype) / x.shape[2]
        ends = self.phi_psi(pooled).view(x.shape[0], x.shape[1], 2, subsets, -1)
        differences = ends.permute(3, 0, 4, 2, 1).flatten(3).to(x.dtype) @ self.pairs.to(x.dtype)
        graph = (
            self.graph.transpose(1, 2)
            .flatten(1)
            .to(x.dtype)[:, None, None]
            .expand(-1, x.shape[0], -1, -1)
        )
        basis = torch.cat([differences.tanh_(), torch.ones_like(graph), graph], dim=2)
        bias = self.sigma.bias[:, None]
        mix = torch.cat([self.beta * self.sigma.weight, self.beta * bias, torch.ones_like(bias)], 1)
        return basis, mix.unflatten(0, (subsets, -1))

    def forward(self, x: Tensor, bodies: Bodies) -> Tensor:
        """(B, V, T, in_channels) to (B, V, T, out_channels)."""
        per_subset = (len(self.graph), -1)
        theta = self.theta.weight.unflatten(0, per_subset)
        y = aggregate(x, theta, self.theta.bias.view(per_subset), *self.topology_factors(x))
        shortcut = x if self.shortcut is None else self.shortcut(x, bodies)
        return self.norm(y, bodies, add=shortcut, relu=True)
