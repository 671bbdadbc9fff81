"""Checking, before any work starts, that a loader's data suits the model."""

from copy import deepcopy
from typing import Any

from torch.utils.data import DataLoader

from ..datasets import SkeletonDataset
from ..errors import InputError
from ..models import MMAFF


def check_loader(loader: DataLoader, key: str, model: Any, world_size: int) -> None:
    """Raise for what would otherwise fail inside a loader worker, or silently train on nothing."""
    dataset: Any = loader.dataset
    while hasattr(dataset, 'dataset'):  # such as a RepeatDataset
        dataset = dataset.dataset
    if not isinstance(dataset, SkeletonDataset):
        return

    def about(clip: dict) -> str:
        return f'{dataset.ann_file}, clip {clip.get("frame_dir")}'

    clip = dataset.highest_label
    if clip['label'] >= model.cls_head.num_classes:
        raise InputError(
            f'{about(clip)}: has label {clip["label"]}, but labels count from 0 and '
            f'model.cls_head.num_classes is {model.cls_head.num_classes}'
        )
    clip = dataset.most_bodies
    if isinstance(model.backbone, MMAFF):
        try:
            inputs = dataset.pipeline({'modality': 'Pose', 'start_index': 0, **deepcopy(clip)})
            model.backbone.check_input(tuple(inputs['inputs'].shape[1:]))
        except InputError as error:
            raise InputError(f'{about(clip)}: {error}') from error
    if loader.drop_last and not len(loader):
        raise InputError(
            f'{dataset.ann_file}: split {dataset.split!r} has {len(dataset)} clips, fewer than '
            f'one batch of {loader.batch_size} in each of {world_size} process(es); '
            f'lower {key}.batch_size'
        )
