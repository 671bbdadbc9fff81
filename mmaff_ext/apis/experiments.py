"""What ``mmaff run NAME`` trains: a config for each stream."""

from dataclasses import dataclass
from pathlib import Path

from mmengine.config import Config

from ..config_files import config_path
from ..errors import InputError, check_choice
from ..files import StrPath
from ..recipes import RECIPES, overriding_recipe

#: The paper's benchmarks, and all that have shipped configs.
BENCHMARKS = ('ntu60_xsub', 'ntu60_xview', 'ntu120_xsub', 'ntu120_xset')
EXPERIMENTS = (*BENCHMARKS, 'ntu60_xsub_2d', 'ntu60_xview_2d', 'utd_mhad', 'nw_ucla')
FUSED_STREAMS = ('joint', 'bone', 'limb')


@dataclass(frozen=True)
class Experiment:
    """A name fit for a folder, and each stream's config."""

    name: str
    configs: dict[str, Config]


def _config_files(name: StrPath, recipe: str | None) -> dict[str, str]:
    if name in EXPERIMENTS:
        prefix = 'strong/strong' if recipe == 'strong' else 'mmaff'
        return {stream: config_path(f'{prefix}_{name}_{stream}') for stream in FUSED_STREAMS}
    files = {stream: Path(name).resolve() / f'{stream}.py' for stream in FUSED_STREAMS}
    if not all(path.is_file() for path in files.values()):
        raise InputError(
            f'benchmark is {str(name)!r}; it must be one of {", ".join(EXPERIMENTS)}, '
            'or a folder with joint.py, bone.py and limb.py'
        )
    return {stream: str(path) for stream, path in files.items()}


def _recipe_of(cfg: Config) -> str:
    return cfg.get('recipe', 'paper')


def find_experiment(name: StrPath, recipe: str | None = None) -> Experiment:
    """One of ``EXPERIMENTS``, or a folder of configs as ``mmaff prepare folder`` writes it.

    A ``recipe`` other than its own is added to its name.
    """
    check_choice('recipe', 'paper' if recipe is None else recipe, RECIPES)
    with overriding_recipe(recipe):
        configs = {s: Config.fromfile(path) for s, path in _config_files(name, recipe).items()}
    title = str(name) if name in EXPERIMENTS else Path(name).resolve().name
    if recipe is None:
        return Experiment(title, configs)
    for cfg in configs.values():
        if _recipe_of(cfg) != recipe:
            raise InputError(f'{cfg.filename}: cannot take --recipe, as it calls no set_recipe')
    usual = _recipe_of(Config.fromfile(_config_files(name, None)['joint']))
    return Experiment(title if recipe == usual else f'{title}_{recipe}', configs)
