"""The runner, its hooks and the launch of several processes."""

from .batch_hook import SameBatchHook
from .norm_hook import NormStartHook
from .progress_hook import ProgressBarHook
from .runner import MMAFFRunner

__all__ = ['MMAFFRunner', 'NormStartHook', 'ProgressBarHook', 'SameBatchHook']
