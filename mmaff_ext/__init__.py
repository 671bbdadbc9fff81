"""MMAFF for MMAction2. Importing this package registers its components."""

from .config_files import config_path
from .errors import InputError
from .help_request import only_asks_for_help

if not only_asks_for_help():  # torch and MMAction2 take seconds to import
    from . import compat

    # isort: split
    from . import datasets, engine, evaluation, models
    from .recipes import set_recipe

__all__ = [
    'InputError',
    'compat',
    'config_path',
    'datasets',
    'engine',
    'evaluation',
    'models',
    'set_recipe',
]
__version__ = '0.2.0'
