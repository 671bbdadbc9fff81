"""Telling a recorded pass from one that is only run."""

import torch


def is_traced() -> bool:
    """Whether an exporter or a compiler is recording, and will plan memory and threads itself."""
    return torch.jit.is_tracing() or torch.compiler.is_compiling()
