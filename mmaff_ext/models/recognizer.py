"""A GCN recognizer that calls its neck."""

from typing import Any

from mmaction.models import RecognizerGCN
from mmaction.registry import MODELS
from torch import Tensor

from ..errors import InputError, check_choice


@MODELS.register_module()
class MMAFFRecognizer(RecognizerGCN):
    """Backbone, neck, head. ``RecognizerGCN`` builds a neck but never calls it.

    A neck that completes an ``MMAFF`` backbone takes the options that it does not set itself from
    that backbone, so one setting changes the whole network.
    """

    def __init__(self, backbone: dict, neck: dict | None = None, **kwargs: Any) -> None:
        super().__init__(backbone, **kwargs)
        options = getattr(self.backbone, 'neck_options', {})
        if neck is not None:
            if options and neck.get('stride', options['stride']) != options['stride']:
                raise InputError(f"model.neck.stride must be the last block's, {options['stride']}")
            self.neck = MODELS.build(neck, default_args=options)
        elif options:
            raise InputError('model.backbone.defer_last_taff needs a TAFFNeck as model.neck')

    def extract_feat(self, inputs: Tensor, stage: str = 'neck', **kwargs: Any) -> tuple[Any, dict]:
        """Run (B, num_clips, M, T, V, C) inputs up to the end of ``stage``."""
        check_choice('stage', stage, ('backbone', 'neck', 'head'))
        x, head_options = super().extract_feat(inputs, stage='backbone')
        if stage != 'backbone' and self.with_neck:
            x = self.neck(x)
        return self.cls_head(x) if stage == 'head' else x, head_options

    def _forward(self, inputs: Tensor, stage: str = 'neck', **kwargs: Any) -> Any:
        return super()._forward(inputs, stage=stage, **kwargs)
