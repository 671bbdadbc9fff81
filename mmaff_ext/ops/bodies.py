"""Computing a batch's empty bodies once."""

from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from .transfer import send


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
    _shares: dict = field(default_factory=dict, init=False, repr=False, compare=False)

    @staticmethod
    def present(clips: Tensor) -> Tensor:
        """Which slots of (N, M, ...) clips hold anything but zeros."""
        return clips.flatten(2).abs().amax(dim=2) != 0

    @classmethod
    def distinct(cls, clips: Tensor) -> Self:
        """Group the empty bodies of (N, M, ...) clips."""
        if clips.requires_grad:  # each copy needs an input gradient of its own
            return cls.every(clips)
        n, m = clips.shape[:2]
        empty = ~cls.present(clips)
        slots = torch.arange(n * m, device=clips.device).view(n, m)
        first_empty = slots.masked_fill(~empty, n * m).amin(dim=0)
        rows, index, copies = torch.where(empty, first_empty, slots).unique(
            return_inverse=True, return_counts=True
        )
        return cls(rows, copies, index)

    @classmethod
    def every(cls, clips: Tensor) -> Self:
        """Treat each slot of (N, M, ...) clips as a body of its own."""
        n, m = clips.shape[:2]
        rows = torch.arange(n * m, device=clips.device)
        return cls(rows, torch.ones_like(rows), rows.view(n, m))

    @classmethod
    def only(cls, chosen: Tensor) -> Self:
        """The slots that an (N, M) mask chooses, for evaluation; the others unpack to anything."""
        # Layers need a body, so the first slot is taken even if it is not chosen.
        taken = torch.cat([torch.ones_like(chosen[0, :1]), chosen.flatten()[1:]])
        rows = taken.nonzero()[:, 0]
        if torch.compiler.is_compiling():
            torch._check(rows.shape[0] > 0)
        return cls(rows, torch.ones_like(rows), (taken.long().cumsum(0) - 1).view_as(chosen))

    def to(self, device: torch.device) -> 'Bodies':
        """Finding bodies on a GPU makes the host wait for it; sending them there does not."""
        return Bodies(*(send(part, device) for part in (self.rows, self.copies, self.index)))

    def padded(self, sizes: int) -> 'Bodies':
        """With bodies that count for nothing, so that their number is one of about ``sizes``."""
        multiple = -(-self.total // sizes)
        if not (extra := min(-len(self.rows) % multiple, self.total - len(self.rows))):
            return self
        return Bodies(F.pad(self.rows, (0, extra)), F.pad(self.copies, (0, extra)), self.index)

    def share(self, size: int, dtype: torch.dtype) -> Tensor:
        """(B, 1): how much each of a body's ``size`` values counts, of a total of 1."""
        if (size, dtype) not in self._shares:
            self._shares[size, dtype] = self.copies.to(dtype)[:, None] / (self.total * size)
        return self._shares[size, dtype]

    @property
    def total(self) -> int:
        return self.index.numel()

    def pack(self, x: Tensor) -> Tensor:
        """(N, M, ...) to (B, ...)."""
        return x.flatten(0, 1).index_select(0, self.rows)

    def unpack(self, x: Tensor) -> Tensor:
        """(B, ...) to (N, M, ...)."""
        return x.index_select(0, self.index.flatten()).view(*self.index.shape, *x.shape[1:])
