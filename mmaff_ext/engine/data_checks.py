"""Checking, before any work starts, that a loader's data suits the model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from mmaction.datasets import PoseDataset
from torch import Tensor
from torch.utils.data import DataLoader

from ..datasets import SkeletonDataset, SkeletonStream
from ..datasets.annotation_file import file_version
from ..datasets.dataset import check_names
from ..datasets.formats.checks import naming, wrong_channels
from ..datasets.formats.values import check_third_channel
from ..datasets.settings import dataset_configs
from ..errors import InputError
from ..files import file_digest
from ..models import MMAFF
from ..skeleton import get_layout


def unwrapped_dataset(loader: DataLoader) -> Any:
    dataset: Any = loader.dataset
    while hasattr(dataset, 'dataset'):  # such as a RepeatDataset
        dataset = dataset.dataset
    return dataset


def _about(dataset: SkeletonDataset, clip: dict) -> str:
    return f'{dataset.ann_file}, clip {clip.get("frame_dir")}'


def _inputs(dataset: SkeletonDataset, clip: dict) -> Tensor:
    return dataset.pipeline({'modality': 'Pose', 'start_index': 0, **deepcopy(clip)})['inputs']


def _check_layout(dataset: SkeletonDataset) -> None:
    """Two layouts of one size, such as Kinect v1's and UTD-MHAD's, would pass every other check."""
    if not dataset.layout:
        return
    stored = get_layout(dataset.layout)
    for step in dataset.pipeline.transforms:
        if isinstance(step, SkeletonStream) and list(step.layout.joints) != list(stored.joints):
            raise InputError(
                f'{dataset.ann_file}: has the {len(stored)} joints of layout {stored.name!r}, but '
                f'the config has the {len(step.layout)} of {step.layout.name!r}'
            )


def _check_channels(dataset: SkeletonDataset) -> None:
    """z would be taken for a confidence, which erases the joints where it is negative."""
    for step in dataset.pipeline.transforms:
        if isinstance(step, SkeletonStream):
            stored = get_layout(dataset.layout).channels if dataset.layout else None
            clips = dataset.data_list[:: len(dataset.data_list) // 50 + 1]
            with naming(dataset.ann_file):
                if (
                    stored
                    and len(stored) == len(step.layout.channels)
                    and stored != step.layout.channels
                ):
                    raise wrong_channels(stored, len(stored), step.layout)
                if not stored and clips[0]['keypoint'].shape[3] == 3:
                    joints = np.concatenate([clip['keypoint'].reshape(-1, 3) for clip in clips])
                    check_third_channel(
                        joints.astype(np.float32),
                        step.layout,
                        own_channels=not step.layout.has_confidence,
                    )


def _check_classes(dataset: SkeletonDataset, classes: int, names: Sequence[str] | None) -> None:
    clip = dataset.highest_label
    if clip['label'] >= classes:
        raise InputError(
            f'{_about(dataset, clip)}: has label {clip["label"]}, but labels count from 0 and '
            f'model.cls_head.num_classes is {classes}'
        )
    if dataset.class_names and names and len(names) == classes:
        for label, (stored, name) in enumerate(zip(dataset.class_names, names, strict=False)):
            if stored != name:
                raise InputError(
                    f'{dataset.ann_file}: label {label} is {stored!r}, but in the '
                    f"config's class_names it is {name!r}"
                )


def check_loader(
    loader: DataLoader,
    key: str,
    model: Any,
    world_size: int,
    class_names: Sequence[str] | None = None,
) -> None:
    """Raise for what would otherwise fail inside a loader worker, or silently train on nothing."""
    dataset = unwrapped_dataset(loader)
    if not isinstance(dataset, SkeletonDataset):
        if isinstance(dataset, PoseDataset):
            check_names(map(dataset.get_data_info, range(len(dataset))), dataset.ann_file)
        return
    _check_layout(dataset)
    _check_channels(dataset)
    _check_classes(dataset, model.cls_head.num_classes, class_names)
    clip = dataset.most_bodies
    try:
        views, *shape = _inputs(dataset, clip).shape
        if isinstance(model.backbone, MMAFF):
            model.backbone.check_input(tuple(shape))
    except InputError as error:
        raise InputError(f'{_about(dataset, clip)}: {error}') from error
    if views > 1 and key == 'train_dataloader':
        raise InputError(f'the training pipeline gives {views} views; num_clips is for tests')
    masks = any(isinstance(step, SkeletonStream) for step in dataset.pipeline.transforms)
    if dataset.with_missing_joints and not masks:
        raise InputError(
            f'{_about(dataset, dataset.with_missing_joints)}: has missing joints (NaN), which '
            'only a pipeline with SkeletonStream keeps from the network'
        )
    if loader.drop_last and not len(loader):
        raise InputError(
            f'{dataset.ann_file}: split {dataset.split!r} has {len(dataset)} clips, fewer than '
            f'one batch of {loader.batch_size} in each of {world_size} process(es); '
            f'lower {key}.batch_size'
        )


def check_held_out(train_loader: DataLoader, cfg: Any) -> None:
    """Raise if another split of the training file, which the config scores, has training clips."""
    dataset = unwrapped_dataset(train_loader)
    if not isinstance(dataset, SkeletonDataset):
        return
    path = os.path.realpath(dataset.ann_file)
    scored = (d for d in dataset_configs(cfg) if os.path.realpath(d.get('ann_file', '')) == path)
    for split in sorted({d['split'] for d in scored if d.get('split')} - {dataset.split}):
        if shared := dataset.shared_with(split):
            raise InputError(
                f'{dataset.ann_file}: splits {dataset.split!r} and {split!r} share {len(shared)} '
                f'clip(s), such as {shared[0]}, which would flatter the accuracy; put each in one '
                f'split or, to score training clips on purpose, score {dataset.split!r} itself'
            )


def check_unchanged(loaders: Iterable[DataLoader], digests: Mapping[str, str]) -> None:
    """Raise unless each file still has its digest, and is what the loaders have read."""
    changed = [path for path, digest in digests.items() if file_digest(path) != digest]
    for dataset in map(unwrapped_dataset, loaders):
        if isinstance(dataset, SkeletonDataset):
            changed += [dataset.ann_file] * (dataset.file_version != file_version(dataset.ann_file))
    if changed:
        raise InputError(
            f'{changed[0]}: has changed since this run began; put the earlier file back and repeat '
            'the command, or choose another --work-dir for the new one'
        )
