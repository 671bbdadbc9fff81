"""Telling ``mmaff --help`` from real work, before anything slow is imported."""

import sys
from pathlib import Path


def only_asks_for_help() -> bool:
    """Whether this process is the ``mmaff`` command, about to print its usage or version and end.

    Python runs a package's ``__init__`` before its entry point, so the command line is the only
    sign. Any other program, and any command that does work, gets every component registered.
    """
    program, *arguments = sys.argv or ['']
    if program == '-m':  # Python has yet to find the module
        program = sys.orig_argv[-len(sys.argv)]
    if Path(program).name not in ('mmaff', 'mmaff.exe', 'mmaff_ext'):
        return False
    options = arguments[: arguments.index('--')] if '--' in arguments else arguments
    return not arguments or bool({'-h', '--help', '--version'}.intersection(options))
