"""Building a model and its pipeline from a card, which may come from anyone.

MMEngine's registry imports and calls any dotted ``type``, and some options load files. So a card
imports nothing. It may name this package's classes, upstream's for skeletons, and those that the
user's own modules have registered, with the options in their signatures, at sizes that a real model
could have.
"""

import math
import re
from typing import Any

import torch
from mmaction.registry import MODELS, TRANSFORMS
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope, Registry
from torch import nn

from .. import datasets  # noqa: F401  (registers what cards name)
from ..errors import InputError, check_choice
from ..models import MMAFF, MMAFFRecognizer
from ..registry import class_name, is_own, is_upstream, options_of, registered
from ..skeleton import get_layout
from .card import TRAINING_OPTIONS, Card

#: Upstream's classes for skeletons. None of them opens a file.
_UPSTREAM = (
    *('STGCN', 'AAGCN', 'GCNHead', 'ActionDataPreprocessor'),
    *('PreNormalize2D', 'PreNormalize3D', 'GenSkeFeat', 'UniformSampleFrames', 'PoseDecode'),
    *('FormatGCNInput', 'PackActionInputs'),
)
#: A user's class may also take the configs of plain layers, such as ``act_cfg``.
_LAYER_MODULES = ('torch.nn.', 'mmcv.cnn.bricks.')
_GRAPH_MODES = ('spatial', 'stgcn_spatial')
_LIMITS = {
    'num_classes': 100_000,
    'in_channels': 2048,
    'widths': 2048,
    'kernel_size': 63,
    'dilation': 63,
    'num_person': 64,
    'num_clips': 32,
    'num_stages': 64,
    'num_node': 1024,
    'max_hop': 8,
}
_OTHER_LIMIT = 10_000
_MAX_ITEMS = 64  # blocks, steps, and the values of any one option
#: Of the squares of all widths, which the number of parameters follows; the paper's is 262,144.
_MAX_SQUARED_WIDTHS = 1 << 23
#: Of another backbone; ST-GCN has 3.1 million.
_MAX_PARAMETERS = 1 << 27
#: Of one clip's largest feature map; the paper's has 819,200 by the same count.
_MAX_VALUES = 1 << 28


def _is_users(kind: type) -> bool:
    return not (is_own(kind) or is_upstream(kind))


def _reader(kind: type, key: str) -> type:
    """The last of a class and its bases to name that option. An unnamed one may go upstream."""
    readers = (base for base in reversed(kind.__mro__) if key in options_of(base)[0])
    return next(readers, nn.Module)


def _checked(registry: Registry, owner: type, key: str, value: Any) -> Any:
    """The value of one of ``owner``'s options, with no ``type`` that the registry would import."""
    if key == 'layout' and is_own(owner):
        get_layout(value)  # which has its own limits
    elif isinstance(value, dict):
        if key == 'graph_cfg':  # upstream calls the method of that name
            check_choice('graph_cfg.mode', value.get('mode', 'spatial'), _GRAPH_MODES)
        if 'type' in value:
            return _resolved(registry, value, owner)
        return {name: _checked(registry, owner, name, x) for name, x in value.items()}
    elif isinstance(value, list):
        most = _LIMITS['num_node'] if key == 'inward' else _MAX_ITEMS
        if len(value) > most and not _is_users(owner):
            raise InputError(f'{key} must be a list of at most {most}')
        return [_checked(registry, owner, key, item) for item in value]
    elif isinstance(value, str):  # upstream may take it for a dotted type
        if is_upstream(owner) and not re.fullmatch(r'[\w+]*', value):
            raise InputError(f'{key} is {value!r:.80}, which is not a plain name')
    elif value is not None:
        limit = _LIMITS.get(key, math.inf if _is_users(owner) else _OTHER_LIMIT)
        if not abs(value) <= limit:
            raise InputError(f'{key} is {value}, over the limit of {limit}')
    return value


def _resolved(registry: Registry, node: dict[str, Any], owner: type = Card) -> dict[str, Any]:
    kind = registered(registry, node.get('type'))
    is_layer = _is_users(owner) and kind.__module__.startswith(_LAYER_MODULES)
    if is_upstream(kind) and kind.__name__ not in _UPSTREAM and not is_layer:
        raise InputError(f'it may not name {kind.__name__}')
    options, is_open = options_of(kind)
    resolved: dict[str, Any] = {'type': class_name(node['type'])}
    for key in (key for key in node if key != 'type'):
        if key in TRAINING_OPTIONS or not (key in options or is_open):
            raise InputError(f'{kind.__name__} may not have the option {key!r}')
        resolved[key] = _checked(registry, _reader(kind, key), key, node[key])
    return resolved


def _check_size(backbone: dict[str, Any], pipeline: list[dict[str, Any]]) -> None:
    """Sizes that are each within their limit may still multiply to too much."""
    kind = registered(MODELS, backbone['type'])
    widths = backbone.get('widths', [256]) if issubclass(kind, MMAFF) else [256]
    if sum(width**2 for width in widths) > _MAX_SQUARED_WIDTHS:
        raise InputError(f'widths {widths} make too large a network')
    if is_upstream(kind):
        with torch.device('meta'):
            if sum(p.numel() for p in MODELS.build(backbone).parameters()) > _MAX_PARAMETERS:
                raise InputError('its backbone is too large a network')

    def most(*keys: str) -> int:
        return max(node.get(key) or 1 for node in (backbone, *pipeline) for key in keys)

    joints = len(get_layout(backbone.get('layout', 'ntu25')))
    frames = max(most('num_frames', 'clip_len'), joints)
    views = math.prod(step.get('num_clips', 1) for step in pipeline)
    if views * most('num_person') * joints * frames * max(widths) > _MAX_VALUES:
        raise InputError('its bodies, frames, joints and widths together are too large')


def _build(card: Card) -> tuple[nn.Module, Compose]:
    if len(card.pipeline) > _MAX_ITEMS:
        raise InputError(f'the pipeline has more than {_MAX_ITEMS} steps')
    model = _resolved(MODELS, card.model)
    pipeline = [_resolved(TRANSFORMS, step) for step in card.pipeline]
    if not issubclass(registered(MODELS, model['type']), MMAFFRecognizer):
        raise InputError('its model is not an MMAFFRecognizer')
    _check_size(model['backbone'], pipeline)
    classes = card.model['cls_head']['num_classes']
    if card.class_names is not None and len(card.class_names) != classes:
        raise InputError(f'it has {len(card.class_names)} class names for {classes} classes')
    return MODELS.build(model).eval(), Compose([TRANSFORMS.build(step) for step in pipeline])


def build_from_card(card: Card, source: object) -> tuple[nn.Module, Compose]:
    """The recognizer, untrained and in eval mode, and its pipeline. Errors name ``source``."""
    try:
        with DefaultScope.overwrite_default_scope('mmaction'):
            return _build(card)
    except Exception as error:  # values of the wrong kind can fail in any way
        raise InputError(f'{source}: its model card cannot be used: {error}') from error
