"""Remaking a cheap activation in the backward pass, in place of storing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from .tracing import is_traced


def _unpack(packed: Callable[[], Tensor]) -> Tensor:
    return packed()


@contextmanager
def remade(tensor: Tensor, recipe: Callable[[], Tensor]) -> Iterator[None]:
    """Operations inside the block keep ``recipe`` for their backward pass, not ``tensor``.

    It is called at most once, and must give what ``tensor`` held when they read it. Both are
    contiguous. Views of ``tensor`` are covered too.
    """
    if not tensor.requires_grad or is_traced():
        yield
        return
    once = cache(torch.no_grad()(recipe))
    scope = {tensor.untyped_storage(): once}

    def pack(saved: Tensor) -> Callable[[], Tensor]:
        if whole := scope.get(saved.untyped_storage()):
            place = saved.shape, saved.stride(), saved.storage_offset()
            return lambda: whole().as_strided(*place)
        return saved.detach().detach

    try:
        with torch.autograd.graph.saved_tensors_hooks(pack, _unpack):
            yield
    finally:
        scope.clear()  # autograd may keep `pack`, which must not keep the storage
