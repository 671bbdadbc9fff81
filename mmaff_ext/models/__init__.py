"""The paper's network, registered in MMAction2."""

from .backbone import MMAFF
from .classifier import Classifier, fuse_logits
from .head import MMAFFHead
from .inspection import BlockView, inspect_blocks
from .neck import TAFFNeck
from .preprocessor import ClipPreprocessor, collate_clips
from .recognizer import MMAFFRecognizer

__all__ = [
    'MMAFF',
    'BlockView',
    'Classifier',
    'ClipPreprocessor',
    'MMAFFHead',
    'MMAFFRecognizer',
    'TAFFNeck',
    'collate_clips',
    'fuse_logits',
    'inspect_blocks',
]
