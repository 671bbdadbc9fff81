"""The config of one network that learns from a run's fused streams."""

import ast
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmengine.config import Config

from ...checkpoints import build_from_card, read_checkpoint
from ...checkpoints.card import Card
from ...datasets import KeepJoints, set_input
from ...datasets.settings import innermost_dataset
from ...errors import InputError
from ..model_files import tested_checkpoint

#: The name of its folder and score file in a work directory, and of its row in the results.
STUDENT = 'distilled'


def _position(pipeline: list[dict], kind: str) -> int:
    kinds = [step['type'] for step in pipeline]
    if kind not in kinds:
        raise InputError(f'distilling needs a pipeline with {kind}')
    return kinds.index(kind)


def _shared_steps(cfg: Config) -> Any:
    pipeline = innermost_dataset(cfg.test_dataloader)['pipeline']
    return pipeline[: _position(pipeline, 'SkeletonStream')]


def student_config(configs: Mapping[str, Config]) -> Config:
    """The first stream's network and recipe, on the ``all`` stream."""
    first, *others = configs.values()
    if any(_shared_steps(other) != _shared_steps(first) for other in others):
        raise InputError('distilling needs the same steps before SkeletonStream in every stream')
    cfg = deepcopy(first)
    set_input(cfg, stream='all')
    cfg.fusion_weight = None
    cfg.model.cls_head.label_smooth_eps = 0.0
    if cfg.model.cls_head.get('loss_cls', {}).get('type') == 'CBFocalLoss':  # it takes no scores
        del cfg.model.cls_head.loss_cls
    pipeline = innermost_dataset(cfg.train_dataloader)['pipeline']
    pipeline.insert(_position(pipeline, 'SkeletonStream'), dict(type=KeepJoints.__name__))
    pack = pipeline[_position(pipeline, 'PackActionInputs')]
    pack['meta_keys'] = [*pack.get('meta_keys', []), KeepJoints.key]
    return cfg


def check_teachers(configs: Mapping[str, Config]) -> None:
    """Raise now for what would fail once they have all been trained."""
    for stream, teacher in configs.items():
        build_from_card(Card.from_config(teacher), f'the {stream} stream cannot be distilled')


def learnt_from(checkpoint: Path) -> dict[str, float] | None:
    """The fusion that a student learnt from. The config in its checkpoint is parsed, not run."""
    text = read_checkpoint(checkpoint).contents.get('meta', {}).get('cfg', '')
    for node in ast.walk(ast.parse(text)):
        options = {word.arg: word.value for word in getattr(node, 'keywords', ())}
        if getattr(options.get('type'), 'value', None) == 'TeacherHook':
            paths, weights = (ast.literal_eval(options[key]) for key in ('checkpoints', 'weights'))
            return {Path(path).parent.name: w for path, w in zip(paths, weights, strict=True)}
    return None


def add_teachers(student: Config, configs: Mapping[str, Config], weights: list[float]) -> None:
    """Have ``student`` learn from the last checkpoints of the trained ``configs``."""
    checkpoints = [str(tested_checkpoint(Path(cfg.work_dir))) for cfg in configs.values()]
    hook = dict(type='TeacherHook', checkpoints=checkpoints, weights=weights)
    student.custom_hooks = [*student.custom_hooks, hook]
