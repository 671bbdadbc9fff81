"""One of the processes of ``mmaff run --nproc N``."""

import json
import sys

from ..apis.stream_job import train_and_test
from .exits import clean_exit

if __name__ == '__main__':
    with clean_exit():
        train_and_test(sys.argv[1], json.loads(sys.argv[2]), launcher='pytorch')
