"""Eq. 6 in few passes over memory."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import kernels


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, start: Tensor, end: Tensor, logits: Tensor) -> Tensor:
        gate = logits.sigmoid()
        if kernels.supports(gate):
            y = kernels.blend.blend(start, end, gate, keep_gate=any(ctx.needs_input_grad))
        else:
            y = torch.lerp(start, end, gate).relu_()
        ctx.save_for_backward(end, gate, y)  # `end` is the block's input, which is kept anyway
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, ...]:
        end, gate, y = ctx.saved_tensors
        if kernels.supports(gate):
            return kernels.blend.blend_backward(g, end, gate, y)
        d_start = torch.ops.aten.threshold_backward(g, y, 0)
        d_end = d_start * gate
        d_start.sub_(d_end)
        # Wherever the gradient passes the ReLU, end - y is (1 - gate) * (end - start).
        return d_start, d_end, (end - y).mul_(d_end)


def blend(start: Tensor, end: Tensor, logits: Tensor) -> Tensor:
    """ReLU(end * M + start * (1 - M)), with M = sigmoid(logits)."""
    return _Blend.apply(start, end, logits)
