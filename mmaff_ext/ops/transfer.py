"""Copying to a GPU without waiting for it."""

import torch
from torch import Tensor


def send(x: Tensor, device: torch.device) -> Tensor:
    """``x`` on ``device``. Only a copy from pinned memory is sure to leave the host free."""
    if x.is_cpu and device.type == 'cuda':
        return x.pin_memory().to(device, non_blocking=True)
    return x.to(device)
