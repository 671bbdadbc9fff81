"""A GCN recognizer that calls its neck."""

from typing import Any

from mmaction.models import RecognizerGCN
from mmaction.registry import MODELS
from torch import Tensor

from ..errors import InputError, check_choice
from ..ops import Bodies, full_float32
from .backbone import MMAFF
from .preprocessor import ClipPreprocessor


@MODELS.register_module()
class MMAFFRecognizer(RecognizerGCN):
    """Backbone, neck, head. ``RecognizerGCN`` builds a neck but never calls it.

    A neck that completes an ``MMAFF`` backbone takes the options that it does not set itself from
    that backbone, so one setting changes the whole network.
    """

    def __init__(
        self,
        backbone: dict,
        neck: dict | None = None,
        data_preprocessor: dict | None = None,
        **kwargs: Any,
    ) -> None:
        data_preprocessor = {'type': ClipPreprocessor, **(data_preprocessor or {})}
        super().__init__(backbone, data_preprocessor=data_preprocessor, **kwargs)
        options = getattr(self.backbone, 'neck_options', {})
        if neck is not None:
            if options and neck.get('stride', options['stride']) != options['stride']:
                raise InputError(f"model.neck.stride must be the last block's, {options['stride']}")
            self.neck = MODELS.build(neck, default_args=options)
        elif options:
            raise InputError('model.backbone.defer_last_taff needs a TAFFNeck as model.neck')

    def extract_feat(
        self, inputs: Tensor, stage: str = 'neck', bodies: Bodies | None = None, **kwargs: Any
    ) -> tuple[Any, dict]:
        """Run (B, num_clips, M, T, V, C) inputs up to the end of ``stage``."""
        check_choice('stage', stage, ('backbone', 'neck', 'head'))
        clips = inputs.flatten(0, 1)
        x = (
            self.backbone(clips, bodies)
            if isinstance(self.backbone, MMAFF)
            else self.backbone(clips)
        )
        if stage != 'backbone' and self.with_neck:
            x = self.neck(x)
        return self.cls_head(x) if stage == 'head' else x, {}

    def val_step(self, data: Any) -> list:
        """Validation runs every epoch and reports no result, so it keeps training's precision."""
        self.backbone.validating = True
        try:
            return super().val_step(data)
        finally:
            self.backbone.validating = False

    # Upstream's three modes drop their keyword arguments, and with them the bodies.

    def loss(self, inputs: Tensor, data_samples: list, **kwargs: Any) -> dict:
        return self.cls_head.loss(self.extract_feat(inputs, **kwargs)[0], data_samples)

    @full_float32()
    def predict(self, inputs: Tensor, data_samples: list, **kwargs: Any) -> list:
        return self.cls_head.predict(self.extract_feat(inputs, **kwargs)[0], data_samples)

    def _forward(self, inputs: Tensor, stage: str = 'neck', **kwargs: Any) -> Any:
        return self.extract_feat(inputs, stage, **kwargs)[0]
