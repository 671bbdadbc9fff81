"""MMAction2's confusion_matrix.py, with its arguments; see ``--help``."""

import sys

from mmaff_ext.cli.upstream import run_tool

if __name__ == '__main__':
    run_tool('confusion_matrix.py', sys.argv[1:])
