"""``python -m mmaff_ext.cli.torchrun``: what ``tools/dist_*.sh`` start their processes with."""

import sys

from ..engine.launch import torchrun
from .exits import clean_exit

if __name__ == '__main__':
    with clean_exit():
        torchrun(sys.argv[1:])
