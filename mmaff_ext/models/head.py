"""The paper's classifier."""

import math
from typing import Any

from mmaction.models import GCNHead
from mmaction.registry import MODELS
from torch import nn


@MODELS.register_module()
class MMAFFHead(GCNHead):
    """``GCNHead`` with the authors' initialisation, predicting logits, which fusion adds up."""

    def __init__(self, num_classes: int, in_channels: int, **kwargs: Any) -> None:
        super().__init__(
            num_classes, in_channels, **{'average_clips': 'score', 'init_cfg': None, **kwargs}
        )
        nn.init.normal_(self.fc.weight, std=math.sqrt(2 / num_classes))
