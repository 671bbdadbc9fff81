"""The paper's classifier."""

import math
from typing import Any

import torch
from mmaction.models import CBFocalLoss, GCNHead
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import MULTI_LABEL, InputError
from ..ops import send
from ..progress import say


@MODELS.register_module()
class MMAFFHead(GCNHead):
    """``GCNHead`` with the authors' initialisation, predicting logits, which fusion adds up."""

    label_smooth_eps: float

    def __init__(self, num_classes: int, in_channels: int, **kwargs: Any) -> None:
        super().__init__(
            num_classes, in_channels, **{'average_clips': 'score', 'init_cfg': None, **kwargs}
        )
        if self.multi_class:
            raise InputError(MULTI_LABEL)
        if isinstance(self.loss_cls, CBFocalLoss):
            if self.loss_cls.num_classes != num_classes:
                raise InputError(f"CBFocalLoss's samples_per_cls must have {num_classes} counts")
            if self.label_smooth_eps:
                say('note: CBFocalLoss takes whole labels, so label_smooth_eps is not used')
                self.label_smooth_eps = 0.0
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

    def loss_by_feat(self, cls_scores: Tensor, data_samples: list) -> dict[str, Tensor]:
        """Upstream finds the accuracies with numpy, which makes the host wait for a GPU."""
        labels = send(torch.stack([sample.gt_label for sample in data_samples]), cls_scores.device)
        if labels.shape[1] > 1:  # soft labels, which have no accuracy
            return super().loss_by_feat(cls_scores, data_samples)
        hits = cls_scores.detach().argsort(dim=1, descending=True, stable=True) == labels
        losses = {f'top{k}_acc': hits[:, :k].sum() / len(hits) for k in self.topk}
        targets = labels[:, 0]
        if eps := self.label_smooth_eps:
            targets = F.one_hot(targets, self.num_classes) * (1 - eps) + eps / self.num_classes
        return {**losses, 'loss_cls': self.loss_cls(cls_scores, targets)}

    def predict_by_feat(self, cls_scores: Tensor, data_samples: list) -> list:
        """The scores leave a GPU in one copy; metrics would fetch them clip by clip."""
        return super().predict_by_feat(cls_scores.cpu(), data_samples)
