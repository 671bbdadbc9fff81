"""File formats, actor selection, splits, the data set and its transforms."""

from .dataset import SkeletonDataset
from .transforms import (
    CenterSkeleton,
    CropResizeFrames,
    PadBodies,
    RandomRotateSkeleton,
    SkeletonStream,
)

__all__ = [
    'CenterSkeleton',
    'CropResizeFrames',
    'PadBodies',
    'RandomRotateSkeleton',
    'SkeletonDataset',
    'SkeletonStream',
]
