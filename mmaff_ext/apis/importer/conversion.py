"""Turning a checkpoint of the authors' code or of CTR-GCN into a config and weights of ours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.runner import save_checkpoint
from torch import Tensor

from ...checkpoints.card import Card
from ...checkpoints.reading import CARD_KEY, check_finite, read_checkpoint
from ...config_files import config_path
from ...datasets import set_input
from ...datasets.transforms import SECOND_SLOT_FILLS
from ...errors import InputError, check_choice
from ...files import StrPath, replacing, write_text
from ...models.taff import adaptive_kernel_size
from ...skeleton import PAPER_STREAMS
from ..run.experiments import BENCHMARKS, FUSED_STREAMS
from .foreign_weights import merge, normalize_names, source_names

#: About the length of an NTU clip, and its most performers.
_NTU_CLIPS: dict[str, Any] = {'clip_frames': 80, 'clip_bodies': 2}


@dataclass(frozen=True)
class Imported:
    """What the shapes told, and the options that were not given, with the values chosen."""

    found: dict[str, Any]
    assumed: dict[str, Any]


def _read(path: StrPath) -> dict[str, Tensor]:
    state = read_checkpoint(path).weights
    check_finite(path, state)
    return normalize_names(state)


def _architecture(state: Mapping[str, Tensor]) -> dict[str, Any]:
    """The backbone options that the shapes tell."""
    joints = state['layers.0.gcn1.PA'].shape[-1]
    channels = state['layers.0.gcn1.convs.0.conv3.weight'].shape[1]
    layouts = {(25, 3): 'ntu25', (22, 6): 'ntu25_limb'}
    if (joints, channels) not in layouts:
        raise ValueError(f'{joints} joints of {channels} channels are not one of the NTU streams')
    blocks = list(takewhile(lambda i: f'layers.{i}.gcn1.PA' in state, count()))
    widths = [len(state[f'layers.{i}.gcn1.bn.weight']) for i in blocks]
    kernels = [state[f'layers.{i}.tcn1.branches.0.3.conv.weight'].shape[2] for i in blocks]
    tff = 'none'
    if 'layers.0.tcn1.aff.local_att.0.weight' in state:
        tff = 'paper' if 'layers.0.residual.conv.weight' in state else 'released'
    adaptive = kernels == [adaptive_kernel_size(width) for width in widths]
    return {
        'layout': layouts[joints, channels],
        'in_channels': channels,
        'num_person': len(state['data_bn.weight']) // (joints * channels),
        'widths': widths,
        'kernel_size': 'adaptive' if adaptive else kernels[0],
        'tff': tff,
    }


def convert_weights(state: Mapping[str, Tensor], model: Any) -> dict[str, Tensor]:
    """Their ``state`` as a state dict of the recognizer ``model``; every tensor must be used."""
    converted, unused = {}, set(state)
    for key, like in model.state_dict().items():
        names = source_names(key, len(model.backbone.blocks))
        try:
            converted[key] = merge([state[name] for name in names], like)
        except (ValueError, RuntimeError) as error:
            raise ValueError(f'{names[0]}: {error}') from error
        unused -= set(names)
    if unused:
        raise ValueError(f'{len(unused)} tensors have no place, such as {min(unused)}')
    return converted


def _config(
    backbone: dict[str, Any], classes: int, benchmark: str, stream: str, second_slot: str
) -> Config:
    fused = stream in FUSED_STREAMS
    cfg = Config.fromfile(config_path(f'mmaff_{benchmark}_{stream if fused else "joint"}'))
    set_input(cfg, stream=stream, bodies=backbone['num_person'])
    # float32, so that the model gives its authors' numbers on any hardware.
    cfg.model.backbone.update(backbone, precision='float32')
    cfg.model.cls_head.update(num_classes=classes, in_channels=backbone['widths'][-1])
    if len(cfg.class_names) != classes:
        cfg.class_names = None
    if not fused:
        cfg.fusion_weight = None
    for part in ('train', 'val', 'test'):
        for step in (*cfg[f'{part}_pipeline'], *cfg[f'{part}_dataloader'].dataset.pipeline):
            if step.type == 'PadBodies':
                step.fill = second_slot
    return cfg


def import_weights(
    weights: StrPath,
    out: StrPath,
    *,
    stream: str | None = None,
    second_slot: str | None = None,
    dilation: int | str | None = None,
    benchmark: str | None = None,
) -> Imported:
    """Write ``out/config.py`` and ``out/model.pth``. The options are what shapes cannot tell.

    Args:
        stream: What the model was trained on; a limb model is recognised, else ``'joint'``.
        second_slot: ``'zeros'``, or ``'copy'``, the default for 120 classes.
        dilation: ``'adaptive'`` or a number; by default 2 with fixed kernels, else adaptive.
        benchmark: The splits that the config trains and tests on; by default cross-subject.
    """
    config_file, model_file = Path(out, 'config.py'), Path(out, 'model.pth')
    for target in (config_file, model_file):
        if target.exists():
            raise InputError(f'{target}: exists already; choose another --out, or remove it')
    state = _read(weights)
    given = dict(stream=stream, second_slot=second_slot, dilation=dilation, benchmark=benchmark)
    try:
        found, classes = _architecture(state), len(state['fc.weight'])
        is_limb = found['layout'] == 'ntu25_limb'
        defaults: dict[str, Any] = {
            'stream': 'limb' if is_limb else 'joint',
            'second_slot': 'copy' if classes == 120 else 'zeros',
            'dilation': 'adaptive' if found['kernel_size'] == 'adaptive' else 2,
            'benchmark': 'ntu60_xsub' if classes <= 60 else 'ntu120_xsub',
        }
        assumed = {key: value for key, value in defaults.items() if given[key] is None}
        options: dict[str, Any] = given | assumed
        check_choice(
            'stream', options['stream'], [s for s in PAPER_STREAMS if (s == 'limb') == is_limb]
        )
        check_choice('second_slot', options['second_slot'], SECOND_SLOT_FILLS)
        check_choice('benchmark', options['benchmark'], BENCHMARKS)
        cfg = _config(found | {'dilation': options.pop('dilation')}, classes, **options)
        converted = convert_weights(state, MODELS.build(cfg.model))
    except KeyError as error:
        raise InputError(
            f"{weights}: has no {error.args[0]}, so it is not from the authors' code or CTR-GCN"
        ) from error
    except (ValueError, IndexError) as error:
        raise InputError(f'{weights}: {error}') from error
    card = replace(Card.from_config(cfg), **_NTU_CLIPS)
    with replacing(model_file) as partial:
        save_checkpoint({'meta': {CARD_KEY: card.to_json()}, 'state_dict': converted}, str(partial))
        write_text(config_file, cfg.pretty_text)
    return Imported(found | {'num_classes': classes}, assumed)
