"""Checkpoints, fused and run by PyTorch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from mmengine.dataset import Compose
from torch import Tensor

from ...checkpoints import Card, load_model
from ...datasets import run_steps
from ...engine.devices import check_usable, choose_device
from ...errors import InputError
from ...files import StrPath
from ...models import Classifier, fuse_logits
from ...ops import full_float32, keep_freed_memory
from ..model_files import find_checkpoints
from .predictor import Predictor, card_layout


def blank_inputs(card: Card, pipeline: Compose) -> Tensor:
    """The network's (views, M, T, V, C) input for some clip."""
    layout = card_layout(card)
    clip = np.ones((1, 2, len(layout), len(layout.channels)), np.float32)
    return torch.as_tensor(run_steps(pipeline.transforms, clip))


class TorchPredictor(Predictor):
    """Each stream's own test pipeline and network.

    Args:
        precision: Takes the place of the one that the backbones were trained with.
    """

    @full_float32()
    def __init__(self, model: StrPath, device: str = 'cpu', precision: str | None = None) -> None:
        self.device = choose_device(device)
        check_usable(self.device)
        if self.device.type == 'cpu':
            keep_freed_memory()
        found = {path: weight for path, weight in find_checkpoints(model).items() if weight}
        self.weights = list(found.values())
        cards, recognizers, self.pipelines = zip(*map(load_model, found), strict=True)
        weighted = zip(cards, self.weights, strict=True)
        super().__init__([replace(card, fusion_weight=weight) for card, weight in weighted], model)
        if any(step['type'] == 'PreNormalize2D' for card in cards for step in card.pipeline):
            # It also wants the image's size, and the confidences apart.
            raise InputError(f"{model}: has MMAction2's 2D pipeline; use `inference_recognizer`")
        self.networks = []
        for card, recognizer, pipeline in zip(cards, recognizers, self.pipelines, strict=True):
            if precision is not None:
                recognizer.backbone.precision = precision
            frames = blank_inputs(card, pipeline).shape[2]
            self.networks.append(Classifier(recognizer.to(self.device), frames))

    @torch.inference_mode()
    @full_float32()
    def _run_and_embed(self, clips: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        outputs = []
        for pipeline, network in zip(self.pipelines, self.networks, strict=True):
            views = np.stack([run_steps(pipeline.transforms, clip) for clip in clips])
            outputs.append(network.on_views(torch.from_numpy(views).float().to(self.device)))
        logits, embeddings = zip(*outputs, strict=True)
        probabilities = fuse_logits(logits, self.weights)
        return probabilities.cpu().numpy(), torch.cat(embeddings, dim=1).float().cpu().numpy()

    def _run(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        return self._run_and_embed(clips)[0]
