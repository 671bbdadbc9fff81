"""MMAction2's ``PoseDataset``, checked as it loads."""

import logging
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.datasets import PoseDataset
from mmaction.registry import DATASETS
from mmengine.logging import print_log

from ..errors import InputError


def require_annotation_file(path: str) -> None:
    if not Path(path).is_file():
        raise InputError(
            f'{path}: there is no such annotation file; make it with `mmaff prepare`, '
            'or set ann_file to another'
        )
    if not path.endswith('.pkl'):
        raise InputError(f"{path}: an annotation file's name must end in .pkl")


def _fault(clip: dict, joint_shape: tuple[int, ...]) -> str | None:
    keypoint, label = clip.get('keypoint'), clip.get('label')
    if not isinstance(keypoint, np.ndarray) or keypoint.ndim != 4:
        return 'keypoint must be an array of (bodies, frames, joints, channels)'
    if keypoint.shape[2:] != joint_shape:
        return f'has (joints, channels) {keypoint.shape[2:]}, but the first clip has {joint_shape}'
    if not np.isfinite(keypoint).all():
        return 'has coordinates that are NaN or infinite'
    if not isinstance(label, int | np.integer) or label < 0:
        return f'label is {label!r}, not a class index from 0'
    return None


@DATASETS.register_module()
class SkeletonDataset(PoseDataset):
    """A ``PoseDataset`` that names the file and clip at fault, and skips clips with no body."""

    def __init__(self, *args: Any, serialize_data: bool = False, **kwargs: Any) -> None:
        # Serialising the clips would hold them in memory twice.
        super().__init__(*args, serialize_data=serialize_data, **kwargs)

    def load_data_list(self) -> list[dict]:
        require_annotation_file(self.ann_file)
        try:
            clips = super().load_data_list()
        except (pickle.UnpicklingError, EOFError) as error:
            raise InputError(f'{self.ann_file}: is cut or not a pickle ({error})') from error
        except (LookupError, TypeError) as error:
            if error.args == (self.split,):
                raise InputError(f'{self.ann_file}: has no split {self.split!r}') from error
            raise InputError(
                f"{self.ann_file}: must hold a dict of 'split' and 'annotations', with at least "
                "one clip, each with a 'frame_dir'"
            ) from error
        if isinstance(clips, dict):
            raise InputError(f"{self.ann_file}: holds splits, but the data set's split is not set")

        kept = [clip for clip in clips if np.size(clip.get('keypoint'))]
        if len(kept) < len(clips):
            message = f'{self.ann_file}: left out {len(clips) - len(kept)} clips with no body'
            print_log(message, logger='current', level=logging.WARNING)
        if not kept:
            raise InputError(f'{self.ann_file}: split {self.split!r} is empty')
        joint_shape = np.shape(kept[0].get('keypoint'))[2:]
        for clip in kept:
            if fault := _fault(clip, joint_shape):
                raise InputError(f'{self.ann_file}, clip {clip.get("frame_dir")}: {fault}')
        #: The clips that ask most of a model, for checks before any work starts.
        self.highest_label = max(kept, key=lambda clip: clip['label'])
        self.most_bodies = max(kept, key=lambda clip: len(clip['keypoint']))
        return kept
