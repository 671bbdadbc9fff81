"""Building a model and its pipeline from a card, which may come from anyone.

MMEngine's registry imports and calls any dotted ``type``, and some options load files. So a card
may name only the types and options listed here, at sizes that a real model could have.
"""

import inspect
from collections.abc import Collection
from copy import deepcopy
from typing import Any

from mmaction.registry import MODELS, TRANSFORMS
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope, Registry
from torch import nn

from .. import datasets, models  # noqa: F401  (registers what cards name)
from ..card import Card
from ..errors import InputError, check_choice
from ..skeleton import get_layout

_TAFF = ('in_channels', 'kernel_size', 'dilation', 'tff', 'pool')
_HEAD = ('num_classes', 'in_channels', 'dropout', 'average_clips', 'label_smooth_eps')
#: For each place in a model, the types that it takes and their options.
_PARTS: dict[str, dict[str, Collection[str]]] = {
    'model': {'MMAFFRecognizer': ('backbone', 'neck', 'cls_head', 'data_preprocessor')},
    'backbone': {
        'MMAFF': (*_TAFF, 'layout', 'num_person', 'widths', 'defer_last_taff', 'precision'),
        'STGCN': ('graph_cfg', 'in_channels', 'gcn_adaptive', 'gcn_with_res', 'tcn_type'),
    },
    'neck': {'TAFFNeck': (*_TAFF, 'stride')},
    'cls_head': {'MMAFFHead': _HEAD, 'GCNHead': _HEAD},
    'data_preprocessor': {'ActionDataPreprocessor': (), 'ClipPreprocessor': ()},
}
#: MMAction2's steps for skeletons. This package's own are all allowed.
UPSTREAM_STEPS: dict[str, Collection[str]] = {
    'PreNormalize2D': ('img_shape',),
    'PreNormalize3D': ('zaxis', 'xaxis', 'align_spine', 'align_shoulder', 'align_center'),
    'GenSkeFeat': ('dataset', 'feats'),
    'UniformSampleFrames': ('clip_len', 'num_clips', 'test_mode', 'seed'),
    'PoseDecode': (),
    'FormatGCNInput': ('num_person', 'mode'),
    'PackActionInputs': ('meta_keys',),
}
_LIMITS = {
    'num_classes': 100_000,
    'in_channels': 2048,
    'widths': 2048,
    'kernel_size': 63,
    'dilation': 63,
    'num_person': 64,
    'num_clips': 32,
}
_OTHER_LIMIT = 10_000
_MAX_ITEMS = 64  # blocks, steps, and the values of any one option
#: Of the squares of all widths, which the number of parameters follows; the paper's is 262,144.
_MAX_SQUARED_WIDTHS = 1 << 23
#: Of one clip's largest feature map; the paper's has 819,200 by the same count.
_MAX_VALUES = 1 << 28


def own_class(registry: Registry, name: object) -> type | None:
    """This package's class of that name. ``registry.get`` would import a dotted one."""
    found = registry.module_dict.get(str(name))
    return found if found and found.__module__.startswith('mmaff_ext.') else None


def _check_value(key: str, value: Any) -> None:
    if key == 'layout':
        get_layout(value)  # which has its own limits
    elif key == 'graph_cfg':
        layouts, modes = ('nturgb+d', 'coco', 'openpose'), ('spatial', 'stgcn_spatial')
        check_choice(key, value, [dict(layout=a, mode=b) for a in layouts for b in modes])
    else:
        items = value if isinstance(value, list) else [value]
        limit = _LIMITS.get(key, _OTHER_LIMIT)
        if len(items) > _MAX_ITEMS or any(isinstance(item, dict | list) for item in items):
            raise InputError(f'{key} must be a plain value, or a list of at most {_MAX_ITEMS}')
        if any(isinstance(item, int | float) and not abs(item) <= limit for item in items):
            raise InputError(f'{key} is {value}, over the limit of {limit}')


def _check_node(place: str, node: Any, allowed: dict[str, Collection[str]]) -> None:
    kind = node.get('type')
    check_choice(f'the type of {place}', kind, allowed)
    for key, value in node.items():
        if key != 'type' and key not in allowed[kind]:
            raise InputError(f'{kind} may not have the option {key!r}')
        if key not in _PARTS:
            _check_value(key, value)
        elif value is not None:
            _check_node(key, value, _PARTS[key])


def _check_size(card: Card) -> None:
    """Sizes that are each within their limit may still multiply to too much."""
    backbone = card.model['backbone']
    widths = backbone.get('widths', [256])
    if sum(width**2 for width in widths) > _MAX_SQUARED_WIDTHS:
        raise InputError(f'widths {widths} make too large a network')

    def most(*keys: str) -> int:
        return max(node.get(key) or 1 for node in (backbone, *card.pipeline) for key in keys)

    joints = len(get_layout(backbone.get('layout', 'ntu25')))
    frames = max(most('num_frames', 'clip_len'), joints)
    if most('num_clips') * most('num_person') * joints * frames * max(widths) > _MAX_VALUES:
        raise InputError('its bodies, frames, joints and widths together are too large')


def _check_card(card: Card) -> None:
    own = {name: own_class(TRANSFORMS, name) for name in TRANSFORMS.module_dict}
    steps = {name: tuple(inspect.signature(step).parameters) for name, step in own.items() if step}
    if len(card.pipeline) > _MAX_ITEMS:
        raise InputError(f'the pipeline has more than {_MAX_ITEMS} steps')
    _check_node('model', card.model, _PARTS['model'])
    for step in card.pipeline:
        _check_node('a pipeline step', step, {**steps, **UPSTREAM_STEPS})
    _check_size(card)
    classes = card.model['cls_head']['num_classes']
    if card.class_names is not None and len(card.class_names) != classes:
        raise InputError(f'it has {len(card.class_names)} class names for {classes} classes')


def build_from_card(card: Card, source: object) -> tuple[nn.Module, Compose]:
    """The recognizer, untrained and in eval mode, and its pipeline. Errors name ``source``."""
    try:
        _check_card(card)
        with DefaultScope.overwrite_default_scope('mmaction'):
            model = MODELS.build(deepcopy(card.model))
            return model.eval(), Compose([TRANSFORMS.build(step) for step in card.pipeline])
    except Exception as error:  # values of the wrong kind can fail in any way
        raise InputError(f'{source}: its model card cannot be used: {error}') from error
