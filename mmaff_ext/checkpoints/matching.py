"""Whether weights that fit a model in shape were also trained for it."""

from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from mmaction.models import GCNHead
from mmaction.registry import MODELS, TRANSFORMS
from mmengine.registry import Registry

from ..datasets.settings import innermost_dataset
from ..errors import InputError
from ..registry import class_name, find_class, is_own, is_upstream, options_of
from ..skeleton import get_layout
from .card import TRAINING_OPTIONS, Card

#: What a test may choose freely: how frames are sampled, and how the same function is computed.
_FREE_STEPS = (
    *('CropResizeFrames', 'UniformSampleFrames', 'PoseDecode', 'PackActionInputs', 'SelectBodies'),
)
_FREE_OPTIONS = (*TRAINING_OPTIONS, 'precision', 'pool', 'defer_last_taff', 'frozen')
_SAME_HEADS = ('MMAFFHead', 'GCNHead')
#: What a ``TAFFNeck`` takes from the backbone. Its other options follow from the blocks, or show in
#: the weights' shapes.
_INHERITED = ('tff', 'dilation', 'gate', 'extra_branches')


def _options(node: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """The node's options, with the defaults of those that it leaves out."""
    known = find_class(registry, node.get('type'))
    parameters = options_of(known)[0].values() if known else ()
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    free = ('type', *_FREE_OPTIONS) if registry is MODELS else ('type',)
    return {key: _plain(value) for key, value in (defaults | node).items() if key not in free}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict) and 'type' in value:
        return {'type': _name(value), **_options(value, MODELS)}
    return value


def _name(node: dict[str, Any]) -> str:
    return class_name(node.get('type'))


def _is_known(name: str) -> bool:
    """Whether the step is this package's or upstream's."""
    kind = find_class(TRANSFORMS, name)
    return kind is not None and (is_own(kind) or is_upstream(kind))


def _preprocessing(card: Card) -> dict[str, Any]:
    """Any step of a user's own counts, since it may be what makes the stream."""
    traits: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    for step in card.pipeline:
        name = _name(step)
        if name in _FREE_STEPS or getattr(find_class(TRANSFORMS, name), 'random', False):
            continue
        options = _options(step, TRANSFORMS)
        if not _is_known(name):
            options['place'] = f'after {next(reversed(seen), "loading")}'
        seen[name] += 1
        name += f' (step {seen[name]} of its kind)' if seen[name] > 1 else ''
        traits[name] = 'used'
        traits |= {f'{name}.{key}': x for key, x in options.items()}
    return traits


def without_test_only_steps(wanted: Card, trained: Card, cfg: Any) -> Card:
    """Leave out the user's steps that ``cfg`` adds to its test alone, say to measure robustness."""
    training = innermost_dataset(cfg.get('train_dataloader') or {}).get('pipeline')
    if training is None:
        return wanted
    used = set(map(_name, [*trained.pipeline, *Card.from_config(cfg, training).pipeline]))
    kept = [step for step in wanted.pipeline if _name(step) in used or _is_known(_name(step))]
    return replace(wanted, pipeline=kept)


def _network(card: Card) -> dict[str, Any]:
    # A subclass can compute something else with the very same weights.
    parts = {key: card.model.get(key) or {} for key in ('backbone', 'neck', 'cls_head')}
    traits: dict[str, Any] = {f'{key}.type': _name(part) for key, part in parts.items() if part}
    if traits.get('cls_head.type') in _SAME_HEADS:
        traits['cls_head.type'] = _SAME_HEADS[0]
    backbone = _options(parts['backbone'], MODELS)
    traits |= {f'backbone.{key}': value for key, value in backbone.items()}
    if neck := parts['neck']:
        inherited = {key: backbone[key] for key in _INHERITED if key in backbone}
        is_taff = _name(neck) == 'TAFFNeck'
        options = _options(inherited | neck if is_taff else neck, MODELS)
        traits |= {f'neck.{key}': options[key] for key in (_INHERITED if is_taff else options)}
    if traits.get('cls_head.type', _SAME_HEADS[0]) not in _SAME_HEADS:
        stock = options_of(GCNHead)[0]
        head = _options(parts['cls_head'], MODELS)
        traits |= {f'cls_head.{key}': value for key, value in head.items() if key not in stock}
    return traits


def _skeleton(layout: Any) -> Any:
    """The same whether it is given by name or in full. Mirror pairs serve augmentation alone."""
    try:
        return get_layout(layout).declaration | {'mirror': None}
    except InputError:
        return layout


def _brief(value: Any) -> str:
    if value is None or value == 'used':
        return value or 'not used'
    if isinstance(value, dict) and 'joints' in value:
        return f'{value.get("name", "custom")!r} ({value["joints"]!r:.40}...)'
    return f'{value!r:.60}'


def differences(trained: Card, wanted: Card) -> dict[str, str]:
    """A sentence for each setting, such as ``SkeletonStream.stream``, in which the cards differ."""
    found = {}
    ours, theirs = (_network(card) | _preprocessing(card) for card in (trained, wanted))
    for key in ours | theirs:
        a, b = ours.get(key), theirs.get(key)
        if key.partition('.')[0] in found or a == b:
            continue
        if not (key.endswith('.layout') and a and b and _skeleton(a) == _skeleton(b)):
            found[key] = f'{key} was {_brief(a)} in training, but is {_brief(b)} here'
    if trained.class_names and wanted.class_names:
        for label, (a, b) in enumerate(zip_longest(trained.class_names, wanted.class_names)):
            if a != b:
                found['class_names'] = (
                    f'class {label} was {_brief(a)} in training, but is {_brief(b)} here'
                )
                break
    return found


def check_one_stream(cfg: Any, pipelines: list[Any]) -> None:
    """A card has the test pipeline, so it tells the truth only if training has the same stream."""
    first, *others = (Card.from_config(cfg, pipeline) for pipeline in pipelines)
    for other in others:
        for key in differences(first, other):
            if key.endswith(('.stream', '.feats', '.layout')):
                raise InputError(f'{key} must be the same in the training and test pipelines')
