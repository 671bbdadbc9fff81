"""Running MMAction2's own scripts, with this package's workarounds in place."""

import runpy
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from .. import compat  # noqa: F401  (`mmaff train --help` comes here without it)
from ..errors import InputError
from .exits import clean_exit

#: Where MMAction2's wheel, and an editable install of it, keep its scripts.
TOOLS = Path(import_module('mmaction').__path__[0]) / '.mim' / 'tools'


def run_tool(script: str, arguments: Sequence[str]) -> None:
    """Run ``train.py`` or ``test.py``, after checking the file names that they only assert."""
    sys.argv[1:] = arguments
    tool = runpy.run_path(str(TOOLS / script))
    with clean_exit():
        args = tool['parse_args']()
        if Path(args.config).suffix not in ('.py', '.json', '.yaml', '.yml'):
            raise InputError(f'{args.config}: is not a config file, which comes first')
        if (dump := getattr(args, 'dump', None)) and Path(dump).suffix not in ('.pkl', '.pickle'):
            raise InputError(f"{dump}: a dump's name must end in .pkl")
        tool['main']()
