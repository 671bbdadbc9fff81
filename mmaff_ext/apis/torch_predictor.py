"""Checkpoints, fused and run by PyTorch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from mmengine.dataset import Compose
from torch import Tensor

from ..engine import load_model
from ..engine.devices import check_usable, choose_device
from ..errors import InputError
from ..files import StrPath
from ..models import Classifier, fuse_logits
from ..ops import full_float32, keep_freed_memory
from .model_files import find_checkpoints
from .predictor import Predictor


def network_inputs(pipeline: Compose, clip: np.ndarray) -> Tensor:
    """What a test loader makes of a raw clip: (views, M, T, V, C), where ours has one view."""
    sample = dict(keypoint=clip.copy(), total_frames=clip.shape[1], start_index=0, frame_dir='')
    return pipeline(sample)['inputs']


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
        graph = cards[0].model['backbone'].get('graph_cfg', {}).get('layout', 'nturgb+d')
        if graph != 'nturgb+d':  # its pipeline also wants the image's size, and scores apart
            raise InputError(f"{model}: has MMAction2's 2D pipeline; use `inference_recognizer`")
        blank = np.ones((1, 2, len(self.layout), len(self.layout.channels)), np.float32)
        self.networks = []
        for recognizer, pipeline in zip(recognizers, self.pipelines, strict=True):
            if precision is not None:
                recognizer.backbone.precision = precision
            frames = network_inputs(pipeline, blank).shape[2]
            self.networks.append(Classifier(recognizer.to(self.device), frames))

    @torch.inference_mode()
    @full_float32()
    def _run(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        logits = []
        for pipeline, network in zip(self.pipelines, self.networks, strict=True):
            inputs = torch.cat([network_inputs(pipeline, clip) for clip in clips])
            views = network(inputs.to(self.device)).unflatten(0, (len(clips), -1))
            if network.recognizer.cls_head.average_clips == 'prob':
                logits.append(views.log_softmax(dim=2).logsumexp(dim=1))
            else:
                logits.append(views.mean(dim=1))
        return fuse_logits(logits, self.weights).cpu().numpy()
