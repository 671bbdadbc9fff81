"""MMAFF for MMAction2. Importing this package registers its components."""

from . import compat

# isort: split
from . import datasets, engine, evaluation, models
from .config_files import config_path
from .engine.recipes import set_recipe
from .errors import InputError
from .version import __version__

__all__ = [
    'InputError',
    '__version__',
    'compat',
    'config_path',
    'datasets',
    'engine',
    'evaluation',
    'models',
    'set_recipe',
]
