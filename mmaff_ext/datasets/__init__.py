"""File formats, actor selection, splits, the data set and its transforms."""

from ..skeleton import register_stream
from .dataset import SkeletonDataset
from .formats.clip_files import as_clip, list_clips, read_clip, read_recording, register_format
from .preprocess import Preprocess, run_steps
from .settings import add_step, beside_config, set_input
from .transforms import (
    CenterSkeleton,
    CropResizeFrames,
    KeepJoints,
    KeypointTransform,
    LayoutTransform,
    PadBodies,
    RandomMirrorSkeleton,
    RandomRotateSkeleton,
    ScaleSkeleton,
    SelectBodies,
    SkeletonStream,
)

__all__ = [
    'CenterSkeleton',
    'CropResizeFrames',
    'KeepJoints',
    'KeypointTransform',
    'LayoutTransform',
    'PadBodies',
    'Preprocess',
    'RandomMirrorSkeleton',
    'RandomRotateSkeleton',
    'ScaleSkeleton',
    'SelectBodies',
    'SkeletonDataset',
    'SkeletonStream',
    'add_step',
    'as_clip',
    'beside_config',
    'list_clips',
    'read_clip',
    'read_recording',
    'register_format',
    'register_stream',
    'run_steps',
    'set_input',
]
