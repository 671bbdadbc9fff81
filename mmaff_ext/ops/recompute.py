"""Recomputing a cheap activation in the backward pass, in place of storing it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch
from torch import Tensor

from .tracing import is_traced

type Recipe = Callable[[], Tensor]
#: The attribute of a marked tensor's storage with its recipe, and the version that this gives.
#: A weak dictionary would do too, but its callbacks swallow Ctrl-C.
_MARK = 'recipe'


def recomputable(tensor: Tensor, recipe: Recipe) -> Tensor:
    """Mark ``tensor``, so that operations :func:`reading` it keep ``recipe`` in its place.

    The recipe is called at most once, and must give what ``tensor`` holds now. Both are contiguous.
    """
    if tensor.requires_grad and not is_traced():
        setattr(tensor.untyped_storage(), _MARK, (cache(torch.no_grad()(recipe)), tensor._version))
    return tensor


def _pack(saved: Tensor) -> Recipe:
    whole, version = getattr(saved.untyped_storage(), _MARK, (None, None))
    if whole is None or version != saved._version:
        return saved.detach().detach
    place = saved.shape, saved.stride(), saved.storage_offset()
    return lambda: whole().as_strided(*place)


def _unpack(packed: Recipe) -> Tensor:
    return packed()


@contextmanager
def _without_autocast(device: torch.device, inner: AbstractContextManager) -> Iterator[None]:
    with torch.autocast(device.type, enabled=False), inner:
        yield


def reading(x: Tensor) -> AbstractContextManager:
    """Operations in the block compute in the type of ``x``, and do not store it if it is marked."""
    marked = x.requires_grad and not is_traced() and hasattr(x.untyped_storage(), _MARK)
    hooks = torch.autograd.graph.saved_tensors_hooks(_pack, _unpack) if marked else nullcontext()
    return _without_autocast(x.device, hooks) if torch._C._is_any_autocast_enabled() else hooks
