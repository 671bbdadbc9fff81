"""Computing a batch's empty bodies once."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Bodies:
    """The distinct bodies among a batch's N x M slots.

    All-zero bodies of one slot have the same activations in every layer, so one of them stands
    for all, and counts that many times in each batch norm. Slots do not share: the input norm
    has parameters of its own for each.

    Attributes:
        rows: (B,) the flat slot that each distinct body is taken from.
        copies: (B,) how many slots it stands for.
        index: (N, M) the distinct body of each slot.
    """

    rows: Tensor
    copies: Tensor
    index: Tensor

    @classmethod
    def distinct(cls, clips: Tensor) -> 'Bodies':
        """Group the empty bodies of (N, M, ...) clips."""
        if clips.requires_grad:  # each copy needs an input gradient of its own
            return cls.every(clips)
        n, m = clips.shape[:2]
        empty = ~clips.flatten(2).any(dim=2)
        slots = torch.arange(n * m, device=clips.device).view(n, m)
        first_empty = slots.masked_fill(~empty, n * m).amin(dim=0)
        rows, index, copies = torch.where(empty, first_empty, slots).unique(
            return_inverse=True, return_counts=True
        )
        return cls(rows, copies, index)

    @classmethod
    def every(cls, clips: Tensor) -> 'Bodies':
        """Treat each slot of (N, M, ...) clips as a body of its own."""
        n, m = clips.shape[:2]
        rows = torch.arange(n * m, device=clips.device)
        return cls(rows, torch.ones_like(rows), rows.view(n, m))

    @property
    def total(self) -> int:
        return self.index.numel()

    def pack(self, x: Tensor) -> Tensor:
        """(N, M, ...) to (B, ...)."""
        return x.flatten(0, 1).index_select(0, self.rows)

    def unpack(self, x: Tensor) -> Tensor:
        """(B, ...) to (N, M, ...)."""
        return x.index_select(0, self.index.flatten()).unflatten(0, self.index.shape)
