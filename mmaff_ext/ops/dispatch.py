"""Choosing who computes an operation."""

from typing import Any

from torch import Tensor

from . import gpu, kernels


def kernels_for(x: Tensor) -> Any:
    """The CPU's kernels or the GPU's, or None where PyTorch's own operations must do the work."""
    return kernels if kernels.supports(x) else gpu if gpu.supports(x) else None
