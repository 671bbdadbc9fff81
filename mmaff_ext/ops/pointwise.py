"""The 1x1 convolution, by whichever of PyTorch's kernels is fastest for it."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F
from torch.nn.grad import conv1d_weight

from .tracing import is_traced

#: With so few positions per body, one product over all bodies is worth a transposition.
_FEW_POSITIONS = 32
#: On AMD's CPUs, float32 matrix products (MKL) leave AVX-512 unused; convolutions (oneDNN) do not.
_CONVOLVES = torch.backends.cpu.get_cpu_capability() == 'AVX512'
#: With fewer channels in or out, a convolution's changes of layout cost more than it gains.
_WIDE = 64


def _as_convolution(x: Tensor, outputs: int) -> bool:
    wide = min(x.shape[1], outputs) >= _WIDE
    return _CONVOLVES and wide and x.is_cpu and x.dtype == torch.float32


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """(B, I, N) to (B, O, N), with an (O, I) weight of the same type."""
    if is_traced():  # ONNX would copy an expanded weight
        return weight @ x if bias is None else weight @ x + bias[:, None]
    if _as_convolution(x, len(weight)):
        return F.conv1d(x, weight[..., None], bias)
    # A CPU copies the weight for each body, and would transpose every copy.
    weights = weight.contiguous().expand(len(x), -1, -1)
    return torch.bmm(weights, x) if bias is None else torch.baddbmm(bias[:, None], weights, x)


def weight_gradient(x: Tensor, g: Tensor, dtype: torch.dtype) -> Tensor:
    """The gradient of ``product``'s weight, summed over bodies in ``dtype``."""
    if _as_convolution(x, g.shape[1]):
        return conv1d_weight(x, (g.shape[1], x.shape[1], 1), g)[..., 0]
    return torch.bmm(g, x.mT).sum(dim=0, dtype=dtype)


class _Pointwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight.to(x.dtype))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, weight = ctx.saved_tensors
        g = g.contiguous()
        d_x = product(g, weight.to(g.dtype).T) if ctx.needs_input_grad[0] else None
        return d_x, weight_gradient(x, g, weight.dtype) if ctx.needs_input_grad[1] else None


def pointwise(x: Tensor, weight: Tensor) -> Tensor:
    """Map (B, I, ...) to (B, O, ...) with an (O, I) weight, in the type of ``x``."""
    flat = x.flatten(2)
    if flat.shape[2] <= _FEW_POSITIONS:
        y = F.linear(flat.transpose(1, 2), weight.to(x.dtype)).transpose(1, 2).contiguous()
    elif torch.is_grad_enabled() and not is_traced():
        y = _Pointwise.apply(flat, weight)
    else:
        y = product(flat, weight.to(x.dtype))
    return y.view(-1, len(weight), *x.shape[2:])
