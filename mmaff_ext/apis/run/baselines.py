"""Another backbone on the same data and recipe."""

from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

from ...checkpoints import Card
from ...datasets.settings import pipeline_steps, set_input
from ...errors import InputError
from ...models import MMAFF
from ...progress import say
from ...registry import options_of, registered
from ..inference.torch_predictor import blank_inputs

#: As in MMAction2's own configs.
BASELINES: dict[str, dict[str, Any]] = {
    'stgcn': dict(type='STGCN', graph_cfg=dict(mode='stgcn_spatial')),
    'stgcnpp': dict(type='STGCN', gcn_adaptive='init', gcn_with_res=True, tcn_type='mstcn'),
    'agcn': dict(type='AAGCN', gcn_attention=False),
}


def has_staf_blocks(cfg: Config) -> bool:
    return issubclass(registered(MODELS, cfg.model.backbone.type), MMAFF)


def use_backbone(cfg: Config, name: str) -> None:
    """Put one of ``BASELINES``, or a registered class, in the place of the whole network."""
    backbone = BASELINES.get(name, dict(type=name))
    try:
        kind = registered(MODELS, backbone['type'])
    except InputError as error:
        raise InputError(f'--backbone takes {", ".join(BASELINES)} or a class: {error}') from error
    if issubclass(kind, MMAFF):
        cfg.model.backbone.type = name
    elif name == cfg.model.backbone.type:
        cfg.model.neck = None
    else:
        cfg.model.backbone, cfg.model.neck = backbone, None


@DefaultScope.overwrite_default_scope('mmaction')
def fit_to_data(cfg: Config) -> None:
    """Give a backbone of another kind the data's graph, and the layer after it its width."""
    model, slots = cfg.model, pipeline_steps(cfg, 'PadBodies')
    if has_staf_blocks(cfg) or not (slots and pipeline_steps(cfg, 'SkeletonStream')):
        return
    options = options_of(registered(MODELS, model.backbone.type))[0]
    if model.backbone.get('defer_last_taff'):  # the neck was a part of the network it replaces
        model.neck = None
    if unused := [key for key in model.backbone if key in options_of(MMAFF)[0].keys() - options]:
        say(f"note: {model.backbone.type} does not take MMAFF's {', '.join(unused)}")
        model.backbone = {key: x for key, x in model.backbone.items() if key not in unused}
    set_input(cfg, bodies=slots[0].get('num_person', 2))
    card = Card.from_config(cfg)
    inputs = blank_inputs(card, Compose(card.pipeline))
    try:
        with torch.no_grad():
            _, _, width, _, _ = MODELS.build(model.backbone).eval()(inputs[:1]).shape
    except (AssertionError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f'the backbone {model.backbone.type} must map (N, M, T, V, C) clips to (N, M, C, T, V) '
            f'features, with the options {dict(model.backbone)}: {error}'
        ) from error
    if not model.get('neck'):
        model.cls_head.in_channels = width
    elif model.neck.type == 'TAFFNeck':
        say(f'note: {model.backbone.type} is followed by a TAFFNeck; model.neck=None leaves it out')
        model.neck.in_channels = model.cls_head.in_channels = width
