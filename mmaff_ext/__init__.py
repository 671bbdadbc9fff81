"""MMAFF for MMAction2. Importing this package registers its components."""

from . import compat

# isort: split
from . import datasets, engine, evaluation, models
from .config_files import config_path
from .errors import InputError

__all__ = ['InputError', 'compat', 'config_path', 'datasets', 'engine', 'evaluation', 'models']
__version__ = '0.1.0'
