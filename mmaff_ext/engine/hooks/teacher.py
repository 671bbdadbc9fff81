"""Distillation: training on what other models make of each augmented clip."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import Tensor

from ...checkpoints.loading import load_model
from ...datasets import KeepJoints, PadBodies, SkeletonStream
from ...models import MMAFF, fuse_logits
from ...ops import Bodies, send


class _Teacher:
    def __init__(self, checkpoint: str, device: torch.device) -> None:
        _, recognizer, pipeline = load_model(checkpoint)
        self.recognizer = cast(Any, recognizer).to(device)
        if isinstance(backbone := self.recognizer.backbone, MMAFF):
            backbone.precision = backbone.training_precision
        self.steps = [s for s in pipeline.transforms if isinstance(s, SkeletonStream | PadBodies)]
        self.device = device

    def logits(self, joints: Tensor) -> Tensor:
        for step in self.steps:
            joints = step.apply(joints)
        bodies = Bodies.distinct(joints).to(self.device)
        return self.recognizer.extract_feat(send(joints, self.device)[:, None], 'head', bodies)[0]


@HOOKS.register_module()
class TeacherHook(Hook):
    """Replace each training label by the probabilities of the checkpoints' fusion.

    The training pipeline needs a ``KeepJoints`` before its ``SkeletonStream``, and the steps up to
    there must be the ones that the teachers were trained with.
    """

    def __init__(self, checkpoints: Sequence[str], weights: Sequence[float]) -> None:
        self.checkpoints, self.weights = checkpoints, weights

    def before_train(self, runner: Runner) -> None:
        device = next(runner.model.parameters()).device
        self.teachers = [_Teacher(path, device) for path in self.checkpoints]

    @torch.no_grad()
    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        samples = data_batch['data_samples']
        clips = [sample.get(KeepJoints.key) for sample in samples]
        joints = np.full((len(clips), max(map(len, clips)), *clips[0].shape[1:]), np.nan, 'f4')
        for slots, clip in zip(joints, clips, strict=True):
            slots[: len(clip)] = clip
        logits = [teacher.logits(torch.from_numpy(joints)) for teacher in self.teachers]
        for sample, target in zip(samples, fuse_logits(logits, self.weights), strict=True):
            sample.gt_label = target
