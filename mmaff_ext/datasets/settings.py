"""The settings that several parts of a config must agree on."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.registry import MODELS, TRANSFORMS

from ..errors import InputError
from ..registry import options_of, registered
from ..skeleton import Layout, LayoutSpec, get_layout, get_stream
from .transforms import LayoutTransform

#: The paper's limb stream has two blocks fewer than the others.
_LIMB_WIDTHS = (64, 64, 128, 128, 128, 256, 256, 256)
_PARTS = ('train', 'val', 'test')
#: MMAction2's names for layouts that have the same joints.
_UPSTREAM_GRAPHS = {'ntu25': 'nturgb+d', 'coco17': 'coco'}


def innermost_dataset(loader: Mapping[str, Any]) -> Any:
    """The config of a loader's data set, inside any wrappers such as ``RepeatDataset``."""
    node: Any = loader
    while 'dataset' in node or 'datasets' in node:
        node = node['dataset'] if 'dataset' in node else node['datasets'][0]
    return node


def dataset_configs(cfg: Any) -> Iterator[dict]:
    """The config of each loader's innermost data set."""
    for key in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        if loader := cfg.get(key):
            yield innermost_dataset(loader)


def _pipelines(cfg: Any, parts: Iterable[str] = _PARTS) -> Iterator[list]:
    for part in parts:
        yield cfg.get(f'{part}_pipeline') or []
        yield innermost_dataset(cfg.get(f'{part}_dataloader') or {}).get('pipeline', [])


def _steps(cfg: Any) -> Iterator[dict]:
    return (step for pipeline in _pipelines(cfg) for step in pipeline)


def add_step(cfg: Any, step: dict, *, before: str = 'SkeletonStream', test: bool = False) -> None:
    """Put a transform into a config's training pipeline; with ``test``, into the others too."""
    step = dict(step)
    if issubclass(registered(TRANSFORMS, step['type']), LayoutTransform):
        step.setdefault('layout', pipeline_steps(cfg, 'SkeletonStream')[0].get('layout', 'ntu25'))
    for pipeline in filter(None, _pipelines(cfg, _PARTS if test else _PARTS[:1])):
        kinds = [other['type'] for other in pipeline]
        if before not in kinds:
            raise InputError(f'the pipeline has no {before} to put {step["type"]} before')
        pipeline.insert(kinds.index(before), dict(step))


def pipeline_steps(cfg: Any, kind: str) -> list[dict]:
    """The steps of that type, in every copy of each of a config's pipelines."""
    return [step for step in _steps(cfg) if step['type'] == kind]


def _set(cfg: Any, kind: str, **options: Any) -> None:
    for step in pipeline_steps(cfg, kind):
        step.update(options)


def _upstream_graph(layout: Layout) -> str | dict[str, Any]:
    inward = [[j, parent] for j, parent in enumerate(layout.parents.tolist()) if j != parent]
    declared = dict(num_node=len(layout), inward=inward, center=int(layout.center_joints[0]))
    return _UPSTREAM_GRAPHS.get(str(layout.spec).partition(':')[0], declared)


def _fit_backbone(cfg: Any, bodies: int | None) -> None:
    """Give the backbone those of the input's graph, channels and bodies that it has options for."""
    backbone, step = cfg['model']['backbone'], pipeline_steps(cfg, 'SkeletonStream')[0]
    options, _ = options_of(registered(MODELS, backbone['type']))
    body = get_layout(step.get('layout', 'ntu25'))
    stream = get_stream(step.get('stream', 'joint'), step.get('positions'))
    frames = pipeline_steps(cfg, 'CropResizeFrames')[:1]
    shape = (1, frames[0].get('num_frames', 64) if frames else 64, len(body), len(body.channels))
    graph = stream.layout_of(body)
    settings = {
        'layout': graph.spec,
        'graph_cfg': {'mode': 'spatial', **backbone.get('graph_cfg', {})}
        | {'layout': _upstream_graph(graph)},
        'in_channels': stream(np.ones(shape, np.float32), body).shape[-1],
        'num_person': bodies,
        'widths': backbone.get('widths', _LIMB_WIDTHS) if stream.limb else None,
    }
    backbone.update({key: x for key, x in settings.items() if key in options and x is not None})


def set_input(
    cfg: Any,
    *,
    stream: str | None = None,
    layout: LayoutSpec | None = None,
    bodies: int | None = None,
    frames: int | None = None,
    mirror: bool | None = None,
) -> None:
    """Change the input of a config, or of its ``_base_``, in all pipelines and the backbone.

    Args:
        stream: One of ``STREAMS``, to which ``register_stream`` adds.
        layout: The layout of the data.
        bodies: The number of body slots.
        frames: The length that clips are resized to.
        mirror: Whether a ``RandomMirrorSkeleton`` in the pipeline acts, on half of the clips.
    """
    if layout is not None:
        for step in _steps(cfg):
            if issubclass(registered(TRANSFORMS, step['type']), LayoutTransform):
                step['layout'] = get_layout(layout).spec
    if stream is not None:
        _set(cfg, 'SkeletonStream', stream=stream)
    if bodies is not None:
        _set(cfg, 'PadBodies', num_person=bodies)
    if frames is not None:
        _set(cfg, 'CropResizeFrames', num_frames=frames)
    if mirror is not None:
        _set(cfg, 'RandomMirrorSkeleton', probability=0.5 if mirror else 0.0)
    _fit_backbone(cfg, bodies)


def beside_config(name: str) -> str:
    """The path of a file beside the config that calls this, wherever the two are moved.

    MMEngine gives a config no ``__file__``, and pastes its ``fileDirname`` in without quoting.
    """
    return str(Path(sys._getframe(1).f_code.co_filename).with_name(name))
