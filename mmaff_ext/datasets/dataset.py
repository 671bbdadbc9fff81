"""MMAction2's ``PoseDataset``, checked as it loads."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from mmaction.datasets import PoseDataset
from mmaction.registry import DATASETS
from mmengine.dist import is_main_process

from ..compat.clip_list import list_clips_as
from ..errors import MULTI_LABEL, InputError
from .annotation_file import Annotations, read_annotations


def check_names(clips: Iterable[dict], path: str) -> None:
    counts = Counter(str(clip['frame_dir']) for clip in clips if 'frame_dir' in clip)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f'{path}: {counts[repeated[0]]} clips have the frame_dir {repeated[0]!r}, and '
            f'{len(repeated)} name(s) repeat in all; splits go by name, so give each its own'
        )


def _split(data: Annotations, path: str, split: str | None) -> tuple[list[dict], int]:
    """The split's clips, and how many it names."""
    try:
        if not all(isinstance(clip, dict) for clip in data['annotations']):
            raise TypeError('a clip is not a dict')
        check_names(data['annotations'], path)
        if 'split' not in data:
            if split is not None:
                raise InputError(f'{path}: is a list with no split {split!r}; set split=None')
            return data['annotations'], len(data['annotations'])
        if split not in data['split']:
            raise InputError(f'{path}: has no split {split!r}, only {", ".join(data["split"])}')
        names = set(data['split'][split])
        return [clip for clip in data['annotations'] if clip['frame_dir'] in names], len(names)
    except (LookupError, TypeError) as error:
        raise InputError(
            f"{path}: must hold a dict of 'split' and 'annotations', and each clip a 'frame_dir'"
        ) from error


def _fault(clip: dict, joint_shape: tuple[int, ...]) -> str | None:
    keypoint, label = clip.get('keypoint'), clip.get('label')
    if (
        not isinstance(keypoint, np.ndarray)
        or keypoint.ndim != 4
        or keypoint.dtype.kind not in 'fiu'
    ):
        return 'keypoint must be a numeric array of (bodies, frames, joints, channels)'
    if keypoint.shape[2:] != joint_shape:
        return f'has (joints, channels) {keypoint.shape[2:]}, but the first clip has {joint_shape}'
    score = clip.get('keypoint_score')
    if score is not None and (np.shape(score) != keypoint.shape[:3] or np.isinf(score).any()):
        return f'keypoint_score must be finite, and of shape {keypoint.shape[:3]}'
    if isinstance(label, list | tuple | np.ndarray) and np.size(label) > 1:
        return f'has several labels; {MULTI_LABEL}'
    if not isinstance(label, int | np.integer) or label < 0:
        return f'label is {label!r}, not a class index from 0'
    return None


@DATASETS.register_module()
class SkeletonDataset(PoseDataset):
    """A ``PoseDataset`` that names the file and clip at fault, and skips clips with no body.

    Data sets on the same file share one copy of it.
    """

    def __init__(self, *args: Any, serialize_data: bool = False, **kwargs: Any) -> None:
        if kwargs.get('multi_class'):
            raise InputError(MULTI_LABEL)
        # Serialising the clips would hold them in memory twice.
        super().__init__(*args, serialize_data=serialize_data, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is not forked needs only this split."""
        return {**vars(self), '_contents': None}

    def full_init(self) -> None:
        if not self._fully_initialized:
            super().full_init()
            list_clips_as(self.ann_file, [clip.get('frame_dir') for clip in self.data_list])

    def shared_with(self, split: str) -> list[str]:
        """The names of its clips that another split of its file has too."""
        others = set(self._contents.get('split', {}).get(split, ()))
        return [clip['frame_dir'] for clip in self.data_list if clip.get('frame_dir') in others]

    def load_data_list(self) -> list[dict]:
        self._contents = read_annotations(self.ann_file)
        self.file_version = self._contents.version
        #: What `mmaff prepare` noted in the file, or None.
        self.layout, self.class_names = map(self._contents.get, ('layout', 'class_names'))
        clips, named = _split(self._contents, self.ann_file, self.split)
        kept = [clip for clip in clips if np.size(clip.get('keypoint', 0))]
        if len(kept) < named and is_main_process():
            logging.getLogger(__name__).warning(
                f'warning: {self.ann_file}: split {self.split!r} names {named} clips; left out '
                f'{named - len(clips)} with no annotation and {len(clips) - len(kept)} with no body'
            )
        if not kept:
            raise InputError(f'{self.ann_file}: split {self.split!r} is empty')
        joint_shape = np.shape(kept[0].get('keypoint', 0))[2:]
        incomplete = None
        for clip in kept:
            fault = _fault(clip, joint_shape)
            if not fault and not np.isfinite(keypoint := clip['keypoint']).all():
                incomplete = clip
                if np.isinf(keypoint).any() or np.isnan(keypoint).all():
                    fault = 'has coordinates that are NaN throughout, or infinite'
            if fault:
                raise InputError(f'{self.ann_file}, clip {clip.get("frame_dir")}: {fault}')
            clip['label'] = int(clip['label'])  # MMAction2 refuses numpy's integers
        #: The clips that ask most of a model, for checks before any work starts.
        self.highest_label = max(kept, key=lambda clip: clip['label'])
        self.most_bodies = max(kept, key=lambda clip: len(clip['keypoint']))
        self.with_missing_joints = incomplete
        return kept
