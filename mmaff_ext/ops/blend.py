"""Eq. 6 in few passes over memory."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .dispatch import kernels_for


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, start: Tensor, end: Tensor, logits: Tensor) -> Tensor:
        ctx.fast = kernels_for(logits)
        if ctx.fast:
            y, gate = ctx.fast.blend.blend(start, end, logits, keep=any(ctx.needs_input_grad))
        else:
            gate = logits.sigmoid()
            # Without detach, torch 2.11's compiler loses the gradient of a result made in place.
            y = torch.lerp(start, end, gate).relu_().detach()
        ctx.save_for_backward(end, gate, y)  # `end` is the block's input, which is kept anyway
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, ...]:
        end, gate, y = ctx.saved_tensors
        if ctx.fast:
            return ctx.fast.blend.blend_backward(g, end, gate, y)
        d_start = torch.ops.aten.threshold_backward(g, y, 0)
        d_end = d_start * gate
        d_start.sub_(d_end)
        # Wherever the gradient passes the ReLU, end - y is (1 - gate) * (end - start).
        return d_start, d_end, (end - y).mul_(d_end)


def blend(start: Tensor, end: Tensor, logits: Tensor) -> Tensor:
    """ReLU(end * M + start * (1 - M)), with M = sigmoid(logits)."""
    if not start.shape == end.shape == logits.shape:
        raise ValueError(f'cannot blend shapes {tuple(start.shape)} and {tuple(end.shape)}')
    return _Blend.apply(start, end, logits)
