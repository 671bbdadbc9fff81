"""Finding the shipped configs."""

from pathlib import Path

from .errors import InputError

_PACKAGE = Path(__file__).parent
#: Inside the package when installed from a wheel, beside it in a checkout.
CONFIG_DIR = (_PACKAGE / '.mim' if (_PACKAGE / '.mim').is_dir() else _PACKAGE.parent) / 'configs'


def config_path(name: str) -> str:
    """The absolute path of a shipped config, such as ``'mmaff_ntu60_xsub_joint.py'``."""
    path = CONFIG_DIR / f'{name.removesuffix(".py")}.py'
    if not path.is_file():
        raise InputError(f'{name}: there is no such config in {CONFIG_DIR}')
    return str(path)
