"""A GCN recognizer that calls its neck."""

from collections.abc import Callable
from typing import Any

from mmaction.models import FeatureHead, RecognizerGCN
from mmaction.registry import MODELS
from torch import Tensor, nn

from ..errors import InputError, check_choice
from ..ops import Bodies, full_float32
from .backbone import MMAFF
from .neck import TAFFNeck
from .parts import custom_layers, need_every_body, takes_bodies
from .preprocessor import ClipPreprocessor


def _class_of(part: dict) -> type:
    kind = MODELS.get(part['type']) if isinstance(part['type'], str) else part['type']
    if kind is None:
        raise InputError(f'{part["type"]} is not a registered model')
    return kind


class Network(nn.Module):
    """A recognizer's ``MMAFF`` backbone and its neck, as one module to record or compile."""

    def __init__(self, recognizer: 'MMAFFRecognizer') -> None:
        super().__init__()
        self.backbone = recognizer.backbone
        self.neck = recognizer.neck if recognizer.with_neck else None

    def forward(self, clips: Tensor, bodies: Bodies) -> Tensor:
        x = self.backbone(clips, bodies)
        return x if self.neck is None else self.neck(x)


@MODELS.register_module()
class MMAFFRecognizer(RecognizerGCN):
    """Backbone, neck, head. ``RecognizerGCN`` builds a neck but never calls it.

    A neck that completes an ``MMAFF`` backbone takes the options that it does not set itself from
    that backbone, so one setting changes the whole network.
    """

    #: A faster way to run its ``Network``, which the Runner sets for the length of a run.
    shortcut: Callable[[Tensor, Bodies], Tensor] | None = None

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
        if options and not (neck and issubclass(_class_of(neck), TAFFNeck)):
            raise InputError(
                'model.backbone.defer_last_taff needs a TAFFNeck as model.neck; '
                'for another neck or none, set it to False'
            )
        if neck is not None:
            if options and neck.get('stride', options['stride']) != options['stride']:
                raise InputError(f"model.neck.stride must be the last block's, {options['stride']}")
            self.neck = MODELS.build(neck, default_args=options)
        if (
            getattr(getattr(self, 'cls_head', None), 'average_clips', '') is None
            and 'average_clips' not in kwargs['cls_head']
        ):
            self.cls_head.average_clips = (
                'score'  # BaseHead's default gives metrics the wrong shape
            )
        # clip_feature_extraction.py knows a GCN only by the name RecognizerGCN, and pools itself.
        if isinstance(getattr(self, 'cls_head', None), FeatureHead):
            self.cls_head.backbone_name = 'gcn'
            for part in self.children():
                if isinstance(part, MMAFF | TAFFNeck):
                    part.pool = False

    def layers_needing_every_body(self) -> list[nn.Module]:
        """Those because of which a batch's empty bodies are not computed just once."""
        if not isinstance(self.backbone, MMAFF):
            return [self.backbone]
        in_neck = custom_layers(self.neck) if self.with_neck else []
        return need_every_body([*self.backbone.custom_layers(), *in_neck])

    def extract_feat(
        self, inputs: Tensor, stage: str = 'neck', bodies: Bodies | None = None, **kwargs: Any
    ) -> tuple[Any, dict]:
        """Run (B, num_clips, M, T, V, C) inputs up to the end of ``stage``."""
        check_choice('stage', stage, ('backbone', 'neck', 'head'))
        clips = inputs.flatten(0, 1)
        shares = isinstance(self.backbone, MMAFF) and takes_bodies(self.backbone)
        if self.shortcut and shares and bodies and stage != 'backbone':
            x = self.shortcut(clips, bodies)
        else:
            x = self.backbone(clips, bodies) if shares else self.backbone(clips)
            if stage != 'backbone' and self.with_neck:
                x = self.neck(x)
        return self.cls_head(x) if stage == 'head' else x, {}

    # Upstream's three modes drop their keyword arguments, and with them the bodies.

    def loss(self, inputs: Tensor, data_samples: list, **kwargs: Any) -> dict:
        return self.cls_head.loss(self.extract_feat(inputs, **kwargs)[0], data_samples)

    @full_float32()
    def predict(self, inputs: Tensor, data_samples: list, **kwargs: Any) -> list:
        return self.cls_head.predict(self.extract_feat(inputs, **kwargs)[0], data_samples)

    def _forward(self, inputs: Tensor, stage: str = 'neck', **kwargs: Any) -> Any:
        return self.extract_feat(inputs, stage, **kwargs)[0]
