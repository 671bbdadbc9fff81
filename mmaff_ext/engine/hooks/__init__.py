"""The Runner's hooks."""

from .checkpoint import SafeCheckpointHook
from .loss import LateLossHook
from .norm import NormStartHook
from .precision import ValPrecisionHook
from .progress import ProgressBarHook
from .teacher import TeacherHook

__all__ = [
    'LateLossHook',
    'NormStartHook',
    'ProgressBarHook',
    'SafeCheckpointHook',
    'TeacherHook',
    'ValPrecisionHook',
]
