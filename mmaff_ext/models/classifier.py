"""A trained recognizer as one plain function, for prediction and export."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from ..ops import Bodies
from .backbone import MMAFF
from .recognizer import MMAFFRecognizer


def fuse_logits(logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    """Probabilities from the weighted mean of the streams' logits, which ``mmaff fuse`` ranks."""
    terms = [x * (weight / sum(weights)) for x, weight in zip(logits, weights, strict=True)]
    return sum(terms[1:], terms[0]).softmax(dim=1)


class Classifier(nn.Module):
    """Maps (N, M, T, V, C) clips of ``frames`` frames to (N, classes) logits.

    It holds a frozen copy of the recognizer, so an empty slot's features are a constant, and are
    computed once. It can be exported with any N.
    """

    empty: Tensor

    def __init__(self, recognizer: MMAFFRecognizer, frames: int) -> None:
        super().__init__()
        self.recognizer = deepcopy(recognizer).requires_grad_(False)
        self.frames = frames
        self.eval()
        self.skips_empty = isinstance(recognizer.backbone, MMAFF)
        if self.skips_empty:
            slots, joints, channels = recognizer.backbone.input_shape
            zeros = next(recognizer.parameters()).new_zeros(1, slots, frames, joints, channels)
            self.register_buffer('empty', self._features(zeros, Bodies.every(zeros)))

    def _features(self, clips: Tensor, bodies: Bodies | None) -> Tensor:
        return self.recognizer.extract_feat(clips[:, None], bodies=bodies)[0]

    @torch.no_grad()
    def forward(self, clips: Tensor) -> Tensor:
        if not self.skips_empty:
            return self.recognizer.cls_head(self._features(clips, None))
        if clips.shape[2] != self.frames:
            raise ValueError(f'clips have {clips.shape[2]} frames, not {self.frames}')
        present = Bodies.present(clips)
        features = self._features(clips, Bodies.only(present))
        features = torch.where(present[..., None, None, None], features, self.empty)
        return self.recognizer.cls_head(features)
