"""The paper's network, registered in MMAction2."""

from .backbone import MMAFF
from .head import MMAFFHead
from .neck import TAFFNeck
from .recognizer import MMAFFRecognizer

__all__ = ['MMAFF', 'MMAFFHead', 'MMAFFRecognizer', 'TAFFNeck']
