"""File formats, actor selection, splits, the data set and its transforms."""

from .dataset import SkeletonDataset
from .preprocess import Preprocess
from .settings import set_input
from .transforms import (
    CenterSkeleton,
    CropResizeFrames,
    PadBodies,
    RandomMirrorSkeleton,
    RandomRotateSkeleton,
    ScaleSkeleton,
    SkeletonStream,
)

__all__ = [
    'CenterSkeleton',
    'CropResizeFrames',
    'PadBodies',
    'Preprocess',
    'RandomMirrorSkeleton',
    'RandomRotateSkeleton',
    'ScaleSkeleton',
    'SkeletonDataset',
    'SkeletonStream',
    'set_input',
]
