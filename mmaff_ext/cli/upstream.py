"""Running MMAction2's own scripts, with this package's workarounds in place."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

import mmaction

from .exits import clean_exit

#: Where MMAction2's wheel, and an editable install of it, keep its scripts.
TOOLS = Path(mmaction.__file__).parent / '.mim' / 'tools'


def run_tool(script: str, arguments: Sequence[str]) -> None:
    sys.argv[1:] = arguments
    with clean_exit():
        runpy.run_path(str(TOOLS / script), run_name='__main__')
