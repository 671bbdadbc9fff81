"""A user's own modules, and finding what they and this package have registered."""

import inspect
import os
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

from mmengine.registry import Registry
from torch import nn

from .errors import InputError
from .files import StrPath

_UPSTREAM = ('mmaction', 'mmcv', 'mmengine', 'torch')
#: MMAction2's modules whose classes give all their ``**kwargs`` to their base class.
_PASS_ON = ('mmaction.models.heads.', 'mmaction.datasets.pose_dataset', 'mmaction.datasets.base')


def _import(name: StrPath) -> str:
    path = Path(name).absolute()
    is_file = path.suffix == '.py'
    if is_file and not path.is_file():
        raise InputError(f'--import {name}: there is no such file')
    folder, module = (str(path.parent), path.stem) if is_file else (os.getcwd(), str(name))
    if not all(map(str.isidentifier, [module] if is_file else module.split('.'))):
        raise InputError(
            f"--import {name}: must be a module's name, or a .py file with such a name"
        )
    if folder not in sys.path:  # last, so that no file there takes a library's place
        sys.path.append(folder)
    try:
        found = getattr(import_module(module), '__file__', None)
    except ImportError as error:
        raise InputError(f'--import {name}: {error}') from error
    meant = path if is_file else Path(folder, f'{module}.py')
    if meant.is_file() and not (found and meant.samefile(found)):
        raise InputError(f'--import {name}: Python has another module called {module}; rename it')
    return module


def import_modules(names: StrPath | Iterable[StrPath]) -> list[str]:
    """Import a user's modules, each given by its name or its ``.py`` file, and return their names.

    A name is also looked for in the current folder.
    """
    return [_import(name) for name in ([names] if isinstance(names, str | os.PathLike) else names)]


def class_name(kind: object) -> str:
    """A config's ``type``, with no scope or module."""
    return getattr(kind, '__name__', None) or str(kind).rpartition('.')[2]


def find_class(registry: Registry, kind: object) -> type | None:
    """The class that is registered as ``kind``. ``registry.get`` would import a dotted name."""
    if isinstance(kind, type):
        return kind
    return (registry.root.module_dict | registry.module_dict).get(class_name(kind))


def registered(registry: Registry, kind: object) -> type:
    if found := find_class(registry, kind):
        return found
    raise InputError(
        f'{str(kind)[:80]!r} is not registered; if it is your own, name its module with '
        '--import MODULE (imports= in Python)'
    )


def is_own(kind: type) -> bool:
    return kind.__module__.partition('.')[0] == 'mmaff_ext'


def is_upstream(kind: type) -> bool:
    return kind.__module__.partition('.')[0] in _UPSTREAM


@cache
def options_of(kind: type) -> tuple[dict[str, inspect.Parameter], bool]:
    """The parameters of a class and of the bases that its ``**kwargs`` go to.

    Also whether it takes further ones, as ST-GCN does for its blocks.
    """
    found: dict[str, inspect.Parameter] = {}
    is_open = False
    for base in (base for base in kind.__mro__[:-1] if '__init__' in vars(base)):
        _, *parameters = inspect.signature(vars(base)['__init__']).parameters.values()
        if base is nn.Module:
            break
        named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        found = named | found
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
        is_open = is_open or not base.__module__.startswith(('mmaff_ext.', 'mmengine.', *_PASS_ON))
    return found, is_open
