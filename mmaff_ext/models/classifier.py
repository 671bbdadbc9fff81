"""A trained recognizer as one plain function, for prediction and export."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from ..ops import Bodies
from .recognizer import MMAFFRecognizer


def fuse_logits(logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    """Probabilities from the weighted mean of the streams' logits, which ``mmaff fuse`` ranks."""
    terms = [x * (weight / sum(weights)) for x, weight in zip(logits, weights, strict=True)]
    return sum(terms[1:], terms[0]).softmax(dim=1)


class Classifier(nn.Module):
    """Maps (N, M, T, V, C) clips of ``frames`` frames to (N, classes) logits.

    It holds a frozen copy of the recognizer, so with stock layers an empty slot's features are a
    constant, and are computed once. It can be exported with any N.
    """

    empty: Tensor

    def __init__(self, recognizer: MMAFFRecognizer, frames: int) -> None:
        super().__init__()
        self.recognizer = deepcopy(recognizer).requires_grad_(False)
        self.frames = frames
        self.eval()
        self.skips_empty = not recognizer.layers_needing_every_body()
        if self.skips_empty:
            slots, joints, channels = recognizer.backbone.input_shape
            zeros = next(recognizer.parameters()).new_zeros(1, slots, frames, joints, channels)
            self.register_buffer('empty', self._features(zeros, Bodies.every(zeros)))

    def _features(self, clips: Tensor, bodies: Bodies) -> Tensor:
        return self.recognizer.extract_feat(clips[:, None], bodies=bodies)[0]

    def features(self, clips: Tensor) -> Tensor:
        """What the head takes."""
        if not self.skips_empty:
            return self._features(clips, Bodies.every(clips))
        if clips.shape[2] != self.frames:
            raise ValueError(f'clips have {clips.shape[2]} frames, not {self.frames}')
        present = Bodies.present(clips)
        features = self._features(clips, Bodies.only(present))
        return torch.where(present[..., None, None, None], features, self.empty)

    @torch.no_grad()
    def forward(self, clips: Tensor) -> Tensor:
        return self.recognizer.cls_head(self.features(clips))

    @torch.no_grad()
    def on_views(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the embedding of each of (N, views, M, T, V, C) clips, over its views.

        The embedding is the mean of the head's input over bodies, frames and joints.
        """
        head, count = self.recognizer.cls_head, int(views.shape[1])
        features = self.features(views.flatten(0, 1))
        logits = head(features)
        pooled = features.mean(dim=(1, 3, 4)) if features.ndim == 5 else features.flatten(1)
        if count == 1:
            return logits, pooled
        logits, pooled = (x.view(-1, count, x.shape[1]) for x in (logits, pooled))
        if head.average_clips == 'prob':
            return logits.log_softmax(dim=2).logsumexp(dim=1), pooled.mean(dim=1)
        return logits.mean(dim=1), pooled.mean(dim=1)
