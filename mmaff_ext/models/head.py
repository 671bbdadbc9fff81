"""The paper's classifier."""

import math
from typing import Any

import torch
from mmaction.models import GCNHead
from mmaction.registry import MODELS
from torch import Tensor, nn

from ..errors import InputError


@MODELS.register_module()
class MMAFFHead(GCNHead):
    """``GCNHead`` with the authors' initialisation, predicting logits, which fusion adds up."""

    def __init__(self, num_classes: int, in_channels: int, **kwargs: Any) -> None:
        super().__init__(
            num_classes, in_channels, **{'average_clips': 'score', 'init_cfg': None, **kwargs}
        )
        nn.init.normal_(self.fc.weight, std=math.sqrt(2 / num_classes))

    def forward(self, x: Tensor, **kwargs: Any) -> Tensor:
        """(N, M, C, T, V) features to logits, outside autocast: bf16 ones crash the metrics."""
        if not isinstance(x, Tensor):
            raise InputError("the neck was not called: model.type must be 'MMAFFRecognizer'")
        if x.shape[2] != self.in_channels:
            raise InputError(
                f'the features have {x.shape[2]} channels, '
                f'but model.cls_head.in_channels is {self.in_channels}'
            )
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x.to(self.fc.weight.dtype), **kwargs)
