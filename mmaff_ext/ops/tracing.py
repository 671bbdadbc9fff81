"""Telling a recorded pass from one that is only run."""

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode


def is_traced() -> bool:
    """Whether an exporter or a compiler is recording, and will plan memory and threads itself."""
    return torch.jit.is_tracing() or torch.compiler.is_compiling()


def is_watched() -> bool:
    """Tracers and dispatch modes, such as the FLOP counter, would not see a kernel."""
    return is_traced() or is_in_torch_dispatch_mode()
