"""Spatial attention graph convolution (SAGC), the spatial half of a STAF block."""

import torch
from torch import Tensor, nn

from ..ops import Bodies, aggregate, subset_values, sum_frames
from .layers import BodyNorm, Pointwise, Projection, Unnormalized, normalize
from .parts import call, is_stock


class Theta(Pointwise):
    """Each subset's features: (B, V, T, I) to (B, V, T, P, C)."""

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        per_subset = (self.parts, -1)
        return subset_values(x, self.weight.unflatten(0, per_subset), self.bias.view(per_subset))


class Sigma(Pointwise):
    """Each subset's Q, from joint v to joint u: (B, U, V, P, R) to (B, U, V, P, C)."""

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        weight, bias = (
            p.unflatten(0, (self.parts, -1)).to(x.dtype) for p in (self.weight, self.bias)
        )
        return torch.einsum('buvpr,pcr->buvpc', x, weight) + bias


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
        self.sigma = Sigma(rank, subsets * out_channels, parts=subsets)
        self.theta = Theta(in_channels, subsets * out_channels, parts=subsets)
        self.norm = BodyNorm(out_channels)
        nn.init.constant_(self.norm.weight, 1e-6)
        self.shortcut = (
            Projection(in_channels, out_channels) if in_channels != out_channels else None
        )

    def topology_factors(self, x: Tensor, bodies: Bodies) -> tuple[Tensor, Tensor]:
        """(beta * Q + A).T as maps (P, B, R, V * V) and their mixing weights (P, C, R).

        The topology is the largest tensor of the block, so it is left as a product. Sigma is
        linear, and goes into the weights; a map of ones carries its bias, and one more carries A.
        """
        subsets, joints, _ = self.graph.shape
        # The mean over frames commutes with phi and psi.
        pooled = sum_frames(x).to(self.graph.dtype) / x.shape[2]
        ends = call(self.phi_psi, pooled, bodies).view(x.shape[0], x.shape[1], 2, subsets, -1)
        differences = ends.permute(3, 0, 4, 2, 1).flatten(3).to(x.dtype) @ self.pairs.to(x.dtype)
        maps = differences.tanh_()
        if is_stock(self.sigma):
            weight, bias = self.sigma.weight, self.sigma.bias[:, None]
        else:  # Q itself is made, with a map for each channel
            q = call(self.sigma, maps.unflatten(3, (joints, joints)).permute(1, 4, 3, 0, 2), bodies)
            maps = q.permute(3, 0, 4, 2, 1).flatten(3)
            weight = torch.eye(q.shape[4]).to(self.beta).repeat(subsets, 1)
            bias = torch.zeros_like(weight[:, :1])
        graph = self.graph.transpose(1, 2).flatten(1).to(x.dtype)
        graph = graph[:, None, None].expand(-1, x.shape[0], -1, -1)
        basis = torch.cat([maps, torch.ones_like(graph), graph], dim=2)
        mix = torch.cat([self.beta * weight, self.beta * bias, torch.ones_like(bias)], 1)
        return basis, mix.unflatten(0, (subsets, -1))

    def forward(self, x: Tensor, bodies: Bodies) -> Tensor:
        """(B, V, T, in_channels) to (B, V, T, out_channels)."""
        x = x.contiguous()
        factors = self.topology_factors(x, bodies)
        values = self.theta(x)
        if values.ndim == 4:  # from a layer with the subsets side by side
            values = values.unflatten(3, (len(self.graph), -1))
        y = aggregate(values, *factors)
        shortcut = x if self.shortcut is None else call(self.shortcut, x, bodies)
        return normalize(self.norm, Unnormalized(y), bodies, add=shortcut, relu=True)
