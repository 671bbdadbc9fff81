"""Calling a network's parts, any of which a user may have hooked, subclassed or replaced.

The fast path merges neighbouring layers and computes a batch's empty bodies once. Both happen
only where nobody can tell.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from ..ops import Bodies

#: PyTorch's layers that draw no random numbers, and in which no body affects another.
_PER_BODY = (
    *(nn.Sequential, nn.ModuleDict, nn.Identity, nn.Linear, nn.Conv1d, nn.Conv2d),
    *(nn.LayerNorm, nn.GroupNorm, nn.RMSNorm, nn.AvgPool2d, nn.MaxPool2d, nn.AdaptiveAvgPool2d),
    *(nn.ReLU, nn.LeakyReLU, nn.PReLU, nn.GELU, nn.SiLU, nn.Hardswish, nn.Sigmoid, nn.Tanh),
)
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


def has_hook(layer: nn.Module) -> bool:
    hooks = layer._forward_hooks or layer._forward_pre_hooks
    hooks = hooks or layer._backward_hooks or layer._backward_pre_hooks
    return bool(hooks) or 'forward' in vars(layer)


def is_stock(layer: nn.Module) -> bool:
    """Whether it is one of this package's layers, with no hook."""
    kind = type(layer)
    is_own = kind.__module__.startswith('mmaff_ext.') or kind is nn.ModuleList
    return is_own and not has_hook(layer)


def custom_layers(root: nn.Module, leave_out: nn.Module | None = None) -> list[nn.Module]:
    """``root`` and the layers in it that are not stock. ``modules()`` is too slow for each pass."""
    layers = [root]
    for layer in layers:
        layers += [child for child in layer._modules.values() if child is not None]
    return [layer for layer in layers if layer is not leave_out and not is_stock(layer)]


def need_every_body(custom: Iterable[nn.Module]) -> list[nn.Module]:
    """Those for which one empty body cannot stand for all.

    A user's class may mix bodies or be random, unless it says ``per_body = True``.
    """
    return [
        layer
        for layer in custom
        if has_hook(layer) or not (type(layer) in _PER_BODY or getattr(layer, 'per_body', False))
    ]


def autocast_for(custom: list[nn.Module], device: torch.device, dtype: torch.dtype) -> Any:
    """Stock layers follow the type of their input by themselves; the others need autocast."""
    enabled = bool(custom) and dtype == torch.bfloat16
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


@cache
def _takes_bodies(forward: Callable) -> bool:
    _, *parameters = inspect.signature(forward).parameters.values()
    return any(
        p.name == 'bodies'
        or p.kind is p.VAR_POSITIONAL
        or (i == 1 and p.default is p.empty and p.kind is not p.VAR_KEYWORD)
        for i, p in enumerate(parameters)
    )


def takes_bodies(layer: nn.Module) -> bool:
    """Whether its ``forward`` has ``bodies``, ``*args`` or another required second argument."""
    find = _takes_bodies.__wrapped__ if torch.compiler.is_compiling() else _takes_bodies
    return find(type(layer).forward)  # the compiler warns of a cache


def _channels_second(norm: nn.Module, x: Tensor) -> Tensor:
    shape = (-1, x.shape[-1], 1, 1) if isinstance(norm, nn.BatchNorm2d) else (-1, x.shape[-1])
    return norm(x.reshape(shape)).view_as(x)


def _forward(layer: nn.Module, x: Any, bodies: Bodies) -> Any:
    if type(layer) is nn.Sequential and any(map(takes_bodies, layer.modules())):
        for child in layer:  # its own forward has no way to pass the bodies on
            x = _forward(child, x, bodies)
        return x
    return layer(x, bodies) if takes_bodies(layer) else layer(x)


def call(layer: nn.Module, x: Tensor, bodies: Bodies, add: Tensor | None = None) -> Any:
    """``layer(x) + add``, contiguous and in the type of ``x``. It gets ``bodies`` if it asks."""
    if add is not None:
        fuses = getattr(layer, 'fuses_addition', False) and is_stock(layer)
        return layer(x, bodies, add) if fuses else call(layer, x, bodies) + add
    y = _forward(layer, x, bodies) if type(layer) not in _NORMS else _channels_second(layer, x)
    if isinstance(y, Tensor) and (y.dtype != x.dtype or not y.is_contiguous()):
        return y.to(x.dtype).contiguous()
    return y
