"""MMAction2's publish_model.py, with its arguments; see ``--help``."""

import sys

from mmaff_ext.cli.upstream import run_tool

if __name__ == '__main__':
    run_tool('publish_model.py', sys.argv[1:])
