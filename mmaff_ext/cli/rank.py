"""One of the processes of ``mmaff run --nproc N``."""

import json
import sys

from ..apis.run.stream_job import train_and_test
from ..registry import import_modules
from .exits import clean_exit

if __name__ == '__main__':
    with clean_exit():
        import_modules(sys.argv[3:])
        train_and_test(sys.argv[1], json.loads(sys.argv[2]), launcher='pytorch')
