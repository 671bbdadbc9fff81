"""The paper's network, registered in MMAction2."""

from .backbone import MMAFF, STAFBlock
from .classifier import Classifier, fuse_logits
from .head import MMAFFHead
from .inspection import BlockView, inspect_blocks
from .layers import BodyNorm, Pointwise, TemporalConv
from .neck import TAFFNeck
from .preprocessor import ClipPreprocessor, collate_clips
from .recognizer import MMAFFRecognizer
from .sagc import SAGC
from .taff import TA, TAFF, TFF, Gate

__all__ = [
    'MMAFF',
    'SAGC',
    'TA',
    'TAFF',
    'TFF',
    'BlockView',
    'BodyNorm',
    'Classifier',
    'ClipPreprocessor',
    'Gate',
    'MMAFFHead',
    'MMAFFRecognizer',
    'Pointwise',
    'STAFBlock',
    'TAFFNeck',
    'TemporalConv',
    'collate_clips',
    'fuse_logits',
    'inspect_blocks',
]
