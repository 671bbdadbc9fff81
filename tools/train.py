"""MMAction2's train.py, with its arguments; see ``--help``."""

import sys

from mmaff_ext.cli.upstream import run_tool

if __name__ == '__main__':
    run_tool('train.py', sys.argv[1:])
