"""The runner, its hooks and the launch of several processes."""

from .card_build import build_from_card
from .checkpoint import Checkpoint, last_checkpoint, read_checkpoint
from .loading import load_model
from .muon import MuonAdamW, MuonConstructor
from .norm_hook import NormStartHook
from .progress_hook import ProgressBarHook
from .runner import MMAFFRunner
from .teacher_hook import TeacherHook

__all__ = [
    'Checkpoint',
    'MMAFFRunner',
    'MuonAdamW',
    'MuonConstructor',
    'NormStartHook',
    'ProgressBarHook',
    'TeacherHook',
    'build_from_card',
    'last_checkpoint',
    'load_model',
    'read_checkpoint',
]
