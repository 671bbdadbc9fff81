"""What ``mmaff run NAME`` trains: a config for each stream."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from mmengine.config import Config

from ...config_files import config_path
from ...engine.recipes import RECIPES
from ...errors import InputError, check_choice
from ...files import StrPath, write_text
from .distillation import STUDENT

#: The paper's benchmarks, and all that have shipped configs.
BENCHMARKS = ('ntu60_xsub', 'ntu60_xview', 'ntu120_xsub', 'ntu120_xset')
EXPERIMENTS = (*BENCHMARKS, 'ntu60_xsub_2d', 'ntu60_xview_2d', 'utd_mhad', 'nw_ucla')
FUSED_STREAMS = ('joint', 'bone', 'limb')
#: The config that ``mmaff prepare folder`` writes anew, and the others inherit.
PREPARED = 'prepared.py'
_ANY_RECIPE = "__import__('os').getenv('MMAFF_RECIPE', 'strong')"
_IS_CONFIG = re.compile(rb'(?m)^(\xef\xbb\xbf)?(_base_|runner_type) *=')


@dataclass(frozen=True)
class Experiment:
    """A name fit for a folder, and each stream's config."""

    name: str
    configs: dict[str, Config]


def stream_files(folder: Path) -> dict[str, Path]:
    """A folder's configs by name, the paper's streams first. ``_name.py`` is only a base."""
    files = [path for path in sorted(folder.glob('[!_.]*.py')) if path.name != PREPARED]
    found = {path.stem: path for path in files if _IS_CONFIG.search(path.read_bytes())}
    return {name: found[name] for name in (*FUSED_STREAMS, *found) if name in found}


def _config_files(name: StrPath, recipe: str | None) -> dict[str, str]:
    if name in EXPERIMENTS:
        prefix = 'strong/strong' if recipe == 'strong' else 'mmaff'
        return {stream: config_path(f'{prefix}_{name}_{stream}') for stream in FUSED_STREAMS}
    files = stream_files(Path(name).resolve())
    if not files:
        raise InputError(
            f'benchmark is {str(name)!r}; it must be one of {", ".join(EXPERIMENTS)}, '
            'or a folder with a config for each stream, such as joint.py'
        )
    for stream, path in files.items():
        if not stream.isidentifier() or stream in ('fused', STUDENT):
            raise InputError(
                f'{path}: a stream cannot be called {stream!r}; rename it with letters, digits '
                'and _, or start its name with _ to leave it out'
            )
    return {stream: str(path) for stream, path in files.items()}


def _read(path: str) -> Config:
    try:
        return Config.fromfile(path)
    except ImportError as error:
        raise InputError(
            f'{path}: {error.__cause__ or error}; name your own modules with --import'
        ) from error
    except (InputError, SyntaxError) as error:
        raise InputError(f'{path}: {error}') from error


def _upgrade_format_1(prepared: Path) -> None:
    """Its prepared config has the recipe as a constant."""
    constant = "\n__import__('mmaff_ext').set_recipe(_base_, 'strong', "
    if prepared.is_file() and constant in (text := prepared.read_text(encoding='utf-8')):
        write_text(prepared, text.replace(constant, constant.replace("'strong'", _ANY_RECIPE)))


def _recipe_of(cfg: Config) -> str:
    return cfg.get('recipe', 'paper')


def find_experiment(name: StrPath, recipe: str | None = None) -> Experiment:
    """One of ``EXPERIMENTS``, or a folder of configs as ``mmaff prepare folder`` writes it.

    A ``recipe`` other than its own is added to its name.
    """
    check_choice('recipe', 'paper' if recipe is None else recipe, RECIPES)
    if recipe and name not in EXPERIMENTS:
        _upgrade_format_1(Path(name, PREPARED))
    with patch.dict(os.environ, {'MMAFF_RECIPE': recipe} if recipe else {}):
        configs = {s: _read(path) for s, path in _config_files(name, recipe).items()}
    title = str(name) if name in EXPERIMENTS else Path(name).resolve().name
    if recipe is None:
        return Experiment(title, configs)
    for cfg in configs.values():
        if _recipe_of(cfg) != recipe:
            raise InputError(
                f'{cfg.filename}: cannot take --recipe; its base config must give set_recipe '
                "os.getenv('MMAFF_RECIPE', 'strong')"
            )
    usual = _recipe_of(_read(next(iter(_config_files(name, None).values()))))
    return Experiment(title if recipe == usual else f'{title}_{recipe}', configs)
