"""The runner, its hooks, the optimizer, the recipes and the launch of several processes."""

from ..checkpoints import load_model
from .hooks import NormStartHook, ProgressBarHook, TeacherHook
from .muon import MuonAdamW, MuonConstructor
from .runner import MMAFFRunner

__all__ = [
    'MMAFFRunner',
    'MuonAdamW',
    'MuonConstructor',
    'NormStartHook',
    'ProgressBarHook',
    'TeacherHook',
    'load_model',
]
