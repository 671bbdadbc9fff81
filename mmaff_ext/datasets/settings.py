"""The settings that several parts of a config must agree on."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmaction.registry import TRANSFORMS

from ..card import innermost_dataset
from ..skeleton import LayoutSpec, get_layout, parts_of
from .transforms import LayoutTransform

#: The paper's limb stream has two blocks fewer than the others.
_LIMB_WIDTHS = (64, 64, 128, 128, 128, 256, 256, 256)


def _steps(cfg: Any) -> Iterator[dict]:
    for part in ('train', 'val', 'test'):
        yield from cfg[f'{part}_pipeline']
        yield from innermost_dataset(cfg[f'{part}_dataloader'])['pipeline']


def pipeline_steps(cfg: Any, kind: str) -> list[dict]:
    """The steps of that type, in every copy of each of a config's pipelines."""
    return [step for step in _steps(cfg) if step['type'] == kind]


def _set(cfg: Any, kind: str, **options: Any) -> None:
    for step in pipeline_steps(cfg, kind):
        step.update(options)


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
        stream: One of ``STREAMS``.
        layout: The layout of the data.
        bodies: The number of body slots.
        frames: The length that clips are resized to.
        mirror: Whether a ``RandomMirrorSkeleton`` in the pipeline acts, on half of the clips.
    """
    backbone = cfg['model']['backbone']
    if layout is not None:
        for step in _steps(cfg):
            if issubclass(TRANSFORMS.get(step['type']), LayoutTransform):
                step['layout'] = get_layout(layout).spec
    if stream is not None:
        _set(cfg, 'SkeletonStream', stream=stream)
    if bodies is not None:
        _set(cfg, 'PadBodies', num_person=bodies)
        backbone['num_person'] = bodies
    if frames is not None:
        _set(cfg, 'CropResizeFrames', num_frames=frames)
    if mirror is not None:
        _set(cfg, 'RandomMirrorSkeleton', probability=0.5 if mirror else 0.0)
    step = pipeline_steps(cfg, 'SkeletonStream')[0]
    body, is_limb = get_layout(step.get('layout', 'ntu25')), step['stream'] == 'limb'
    backbone['layout'] = (body.limb if is_limb else body).spec
    backbone['in_channels'] = len(body.channels) * len(
        parts_of(step['stream'], step.get('positions'))
    )
    if is_limb:
        backbone.setdefault('widths', _LIMB_WIDTHS)


def beside_config(name: str) -> str:
    """The path of a file beside the config that calls this, wherever the two are moved.

    MMEngine gives a config no ``__file__``, and pastes its ``fileDirname`` in without quoting.
    """
    return str(Path(sys._getframe(1).f_code.co_filename).with_name(name))
