"""What ``mmaff run NAME`` trains: a config and a fusion weight for each stream."""

from dataclasses import dataclass

from mmengine.config import Config

from ..config_files import config_path
from ..errors import check_choice

#: The authors' fusion weights.
BENCHMARKS = {
    'ntu60_xsub': {'joint': 0.6, 'bone': 0.8, 'limb': 0.6},
    'ntu60_xview': {'joint': 0.6, 'bone': 0.6, 'limb': 0.5},
    'ntu120_xsub': {'joint': 0.6, 'bone': 0.8, 'limb': 0.6},
    'ntu120_xset': {'joint': 0.6, 'bone': 1.0, 'limb': 0.8},
}


@dataclass(frozen=True)
class Experiment:
    """A name fit for a folder, and each stream's config file and fusion weight."""

    name: str
    configs: dict[str, str]
    weights: dict[str, float]


def find_experiment(name: str) -> Experiment:
    check_choice('benchmark', name, BENCHMARKS)
    weights = BENCHMARKS[name]
    return Experiment(name, {s: config_path(f'mmaff_{name}_{s}') for s in weights}, weights)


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
