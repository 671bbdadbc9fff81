"""The 1x1 convolution as a batched matrix product."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .tracing import is_traced

#: With so few positions per body, one product over all bodies is worth a transposition.
_FEW_POSITIONS = 32


def pointwise(x: Tensor, weight: Tensor) -> Tensor:
    """Map (B, I, ...) to (B, O, ...) with an (O, I) weight, in the type of ``x``."""
    flat = x.flatten(2)
    weight = weight.to(x.dtype)
    if flat.shape[2] <= _FEW_POSITIONS:
        y = F.linear(flat.transpose(1, 2), weight).transpose(1, 2).contiguous()
    elif is_traced():  # ONNX would copy an expanded weight
        y = weight @ flat
    else:
        y = torch.bmm(weight.expand(x.shape[0], -1, -1), flat)
    return y.view(-1, len(weight), *x.shape[2:])
