"""File formats, actor selection, splits, the data set and its transforms."""

from .clip_files import as_clip, list_clips, read_clip, read_recording
from .dataset import SkeletonDataset
from .preprocess import Preprocess
from .settings import beside_config, set_input
from .transforms import (
    CenterSkeleton,
    CropResizeFrames,
    KeepJoints,
    PadBodies,
    RandomMirrorSkeleton,
    RandomRotateSkeleton,
    ScaleSkeleton,
    SkeletonStream,
)

__all__ = [
    'CenterSkeleton',
    'CropResizeFrames',
    'KeepJoints',
    'PadBodies',
    'Preprocess',
    'RandomMirrorSkeleton',
    'RandomRotateSkeleton',
    'ScaleSkeleton',
    'SkeletonDataset',
    'SkeletonStream',
    'as_clip',
    'beside_config',
    'list_clips',
    'read_clip',
    'read_recording',
    'set_input',
]
