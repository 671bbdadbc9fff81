"""The entry point of the ``mmaff`` command.

Importing ``mmaff_ext`` registers its components, which needs torch and takes seconds. This launcher
is outside the package, so that it can parse the arguments first, and ``--help`` answers at once.
"""

import sys
from importlib.util import find_spec, module_from_spec


def main() -> None:
    spec = find_spec('mmaff_ext')
    assert spec and spec.loader
    loader = spec.loader
    package = sys.modules[spec.name] = module_from_spec(spec)  # its __init__ has not run yet
    from mmaff_ext.cli.main import main

    main(before_work=lambda: loader.exec_module(package))
