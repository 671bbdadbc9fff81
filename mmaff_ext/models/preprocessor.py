"""From the loader's batch to the device, with no wait for a GPU on the way."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.models import ActionDataPreprocessor
from mmaction.registry import MODELS

from ..errors import InputError
from ..ops import Bodies, send


def collate_clips(samples: Sequence[dict]) -> dict[str, Any]:
    """A loader's ``collate_fn``, which puts all clips in one tensor and all labels in another.

    A worker hands each tensor over in a shared-memory file of its own, which costs more than
    preparing a clip.
    """
    clips = [sample['inputs'] for sample in samples]
    data_samples = [sample['data_samples'] for sample in samples]
    labels = torch.stack([sample.gt_label for sample in data_samples])
    for sample, label in zip(data_samples, labels, strict=True):
        sample.gt_label = label
    _check_shapes(clips)
    return {'inputs': torch.stack(clips), 'data_samples': data_samples}


def _check_shapes(clips: Sequence[torch.Tensor]) -> None:
    if len(shapes := {tuple(clip.shape) for clip in clips}) > 1:
        raise InputError(
            f"a batch's clips have the shapes {min(shapes)} and {max(shapes)}; "
            'the pipeline must give them one'
        )


@MODELS.register_module()
class ClipPreprocessor(ActionDataPreprocessor):
    """``ActionDataPreprocessor`` on the host, where it also finds the empty bodies.

    It refuses clips of unequal shapes, which upstream pads without a word.
    """

    def cast_data(self, data: Any) -> Any:
        return data

    def forward_onesample(self, data: dict, training: bool = False) -> dict:
        clips = list(data['inputs'])
        _check_shapes(clips)
        inputs, data_samples = self.preprocess(clips, data.get('data_samples'), training)
        return {
            'inputs': send(inputs, self.device),
            'data_samples': data_samples,
            'bodies': Bodies.distinct(inputs.flatten(0, 1)).to(self.device),
        }
