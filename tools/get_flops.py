"""Count a config's multiply-adds and parameters; see ``--help``."""

import sys

from mmaff_ext.cli.main import main

if __name__ == '__main__':
    main(['get_flops', *sys.argv[1:]])
