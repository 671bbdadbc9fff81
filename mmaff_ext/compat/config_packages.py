"""``mmaction::`` in ``_base_`` goes through ``pkg_resources``, which setuptools 82 removed."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mmengine.config import config
from mmengine.config.utils import MODULE2PACKAGE


def _module_name(package: str) -> str:
    return next((module for module, name in MODULE2PACKAGE.items() if name == package), package)


def _is_installed(package: str) -> bool:
    return find_spec(_module_name(package)) is not None


def _get_installed_path(package: str) -> str:
    return str(Path(import_module(_module_name(package)).__path__[0]))


def find_packages_without_pkg_resources() -> None:
    config.is_installed = _is_installed
    config.get_installed_path = _get_installed_path
