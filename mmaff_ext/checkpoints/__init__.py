"""The model card, and reading, matching and fine-tuning weights."""

from .building import build_from_card
from .card import Card
from .loading import load_model
from .reading import Checkpoint, last_checkpoint, read_checkpoint

__all__ = [
    'Card',
    'Checkpoint',
    'build_from_card',
    'last_checkpoint',
    'load_model',
    'read_checkpoint',
]
