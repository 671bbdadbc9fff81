"""Training recipes, and how they follow the size of a data set."""

from typing import Any

from mmaction.registry import MODELS

from ..datasets import set_input
from ..datasets.settings import pipeline_steps
from ..errors import InputError, check_choice
from ..registry import options_of, registered

RECIPES = ('paper', 'strong')
#: A small set gets about this many steps.
_STEPS = 2000
#: With fewer training clips, the strong recipe has a small network on 32 frames.
_SMALL_SET = 2000
_SMALL_WIDTHS = (32, 64, 64)
_STEPS_A_CHECKPOINT = 100
#: It ends with the run.
_COSINE = dict(type='CosineAnnealingLR', eta_min=0, convert_to_iter_based=True)


def _batch(clips: int, most: int) -> int:
    """One that gives an epoch at least 16 steps."""
    batch = max([size for size in (4, 8, 16, 32, 64) if size * 16 <= clips] or [4])
    return min(batch, most) if clips >= 2 * batch else 2


def _epochs(clips: int, batch: int, least: int) -> int:
    return min(max(round(_STEPS / (clips // batch) / 10) * 10, least), 200)


def _warm_up_epochs(epochs: int) -> int:
    return max(round(epochs / 16), 1)


def scale_schedule(cfg: Any, epochs: int) -> None:
    """Fit the recipe's warm-up and decays, in proportion, into ``epochs``."""
    kinds = [step['type'] for step in cfg.param_scheduler if isinstance(step, dict)]
    if list(cfg.param_scheduler)[1:] == [_COSINE]:
        cfg.param_scheduler[0].end = _warm_up_epochs(epochs)
    elif kinds == ['LinearLR', 'MultiStepLR']:
        factor = epochs / cfg.train_cfg.max_epochs
        warm_up, decay = cfg.param_scheduler
        decay.milestones = [max(round(epoch * factor), 1) for epoch in decay.milestones]
        # The rate changes by epoch, so the shortest warm-up has two.
        warm_up.end = min(max(round(warm_up.end * factor), 2), decay.milestones[0])
        warm_up.start_factor = 1 / warm_up.end
        cfg.param_scheduler = [warm_up, decay] if warm_up.end > 1 else [decay]
    else:
        raise InputError("param_scheduler is not a recipe's; set it and max_epochs, not --epochs")
    if (interval := cfg.train_cfg.get('val_interval', 1)) > 1:
        cfg.train_cfg.val_interval = max(interval * epochs // cfg.train_cfg.max_epochs, 1)
    cfg.train_cfg.max_epochs = epochs


def _paper(cfg: Any, clips: int) -> None:
    """From 1,024 clips on the batch is the paper's, and from 1,600 the whole recipe."""
    batch = cfg.train_dataloader.batch_size = _batch(clips, 64)
    cfg.auto_scale_lr.base_batch_size = max(2 * batch, 32)
    scale_schedule(cfg, _epochs(clips, batch, 80))


def _strong(cfg: Any, clips: int) -> None:
    small = clips < _SMALL_SET
    batch = cfg.train_dataloader.batch_size = _batch(clips, 16 if small else 64)
    epochs = cfg.train_cfg.max_epochs = _epochs(clips, batch, 40 if small else 120)
    # Their product keeps the weights' memory the same share of a longer run.
    gentler = min(1.5 * _STEPS / (clips // batch * epochs), 1) ** 0.5
    rate, decay = round(0.02 * gentler, 4), round(0.1 * gentler, 4)
    cfg.optim_wrapper = dict(
        constructor='MuonConstructor', optimizer=dict(type='MuonAdamW', lr=rate, weight_decay=decay)
    )
    cfg.auto_scale_lr = dict(enable=False, base_batch_size=batch)
    cfg.param_scheduler = [
        dict(
            type='LinearLR',
            start_factor=0.2,
            end=_warm_up_epochs(epochs),
            convert_to_iter_based=True,
        ),
        dict(_COSINE),
    ]
    cfg.model.cls_head.label_smooth_eps = 0.1
    for step in pipeline_steps(cfg, 'RandomRotateSkeleton'):
        step.update(max_angle=0.2, max_turn=0.6)
    for step in pipeline_steps(cfg, 'SkeletonStream'):
        step['positions'] = True
    set_input(cfg, frames=32 if small else None)
    if small:  # an epoch takes seconds, and validating and saving would add a third
        cfg.train_cfg.val_interval = epochs // 10
        cfg.default_hooks.checkpoint.interval = max(_STEPS_A_CHECKPOINT // (clips // batch), 1)
    if small and 'widths' in options_of(registered(MODELS, cfg.model.backbone.type))[0]:
        cfg.model.backbone.widths = _SMALL_WIDTHS
        cfg.model.cls_head.in_channels = _SMALL_WIDTHS[-1]


def set_recipe(cfg: Any, recipe: str, *, clips: int) -> None:
    """Change a config that has the paper's recipe, or its ``_base_``, to suit a data set.

    Args:
        recipe: One of ``RECIPES``.
        clips: The number of training clips.
    """
    if 'recipe' in cfg:
        raise InputError('set_recipe was called by a base config already; use `mmaff run --recipe`')
    cfg.recipe = recipe
    check_choice('recipe', cfg.recipe, RECIPES)
    (_strong if cfg.recipe == 'strong' else _paper)(cfg, max(clips, 2))
