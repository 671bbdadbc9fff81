"""What ``mmaff run NAME`` trains: a config for each stream."""

from dataclasses import dataclass
from pathlib import Path

from mmengine.config import Config

from ..config_files import config_path
from ..errors import InputError
from ..files import StrPath

#: The paper's benchmarks, and all that have shipped configs.
BENCHMARKS = ('ntu60_xsub', 'ntu60_xview', 'ntu120_xsub', 'ntu120_xset')
EXPERIMENTS = (*BENCHMARKS, 'ntu60_xsub_2d', 'ntu60_xview_2d', 'utd_mhad', 'nw_ucla')
FUSED_STREAMS = ('joint', 'bone', 'limb')


@dataclass(frozen=True)
class Experiment:
    """A name fit for a folder, and each stream's config file."""

    name: str
    configs: dict[str, str]


def find_experiment(name: StrPath) -> Experiment:
    """One of ``EXPERIMENTS``, or a folder of configs as ``mmaff prepare folder`` writes it."""
    if name in EXPERIMENTS:
        return Experiment(str(name), {s: config_path(f'mmaff_{name}_{s}') for s in FUSED_STREAMS})
    folder = Path(name).resolve()
    configs = {stream: folder / f'{stream}.py' for stream in FUSED_STREAMS}
    if not all(path.is_file() for path in configs.values()):
        raise InputError(
            f'benchmark is {str(name)!r}; it must be one of {", ".join(EXPERIMENTS)}, '
            'or a folder with joint.py, bone.py and limb.py'
        )
    return Experiment(folder.name, {stream: str(path) for stream, path in configs.items()})


def scale_schedule(cfg: Config, epochs: int) -> None:
    """Fit the recipe's warm-up and decays, in proportion, into ``epochs``."""
    factor = epochs / cfg.train_cfg.max_epochs
    warm_up, decay = cfg.param_scheduler
    decay.milestones = [max(round(epoch * factor), 1) for epoch in decay.milestones]
    # The rate changes by epoch, so the shortest warm-up has two.
    warm_up.end = min(max(round(warm_up.end * factor), 2), decay.milestones[0])
    warm_up.start_factor = 1 / warm_up.end
    cfg.param_scheduler = [warm_up, decay] if warm_up.end > 1 else [decay]
    cfg.train_cfg.max_epochs = epochs
