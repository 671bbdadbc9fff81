"""The configs that ``mmaff prepare folder`` writes beside a user's annotation file."""

import re
from pathlib import Path
from pprint import pformat

from ...compat.config_text import escape_templates
from ...errors import InputError
from ...outputs import Output
from ...skeleton import Layout
from ..run.experiments import FUSED_STREAMS, PREPARED, find_experiment, stream_files
from .conversion import Prepared

ANN_FILE = 'clips.pkl'
_TEMPLATE = """\
# `mmaff prepare` writes this file anew. Put your own settings in joint.py, which it keeps.
_base_ = __import__('mmaff_ext').config_path('_base_/any_skeleton.py')

import os

from mmaff_ext import set_recipe
from mmaff_ext.datasets import beside_config, set_input

set_input(
    _base_,
    layout={layout},
    bodies={bodies},
    mirror={mirror},
)
# `mmaff run --recipe` sets this variable.
set_recipe(_base_, os.getenv('MMAFF_RECIPE', 'strong'), clips={clips})
class_names = {class_names}
model = dict(cls_head=dict(num_classes=len(class_names)))

ann_file = default_ann_file = beside_config({ann_file})
train_dataloader = dict(dataset=dict(ann_file=ann_file, split='train'))
val_dataloader = dict(dataset=dict(ann_file=ann_file, split={val}))
test_dataloader = dict(dataset=dict(ann_file=ann_file, split='test'))
"""
_HEADING = re.compile(rb'\A# `mmaff prepare` writes this file anew')
_OTHER_STREAM = """\
_base_ = 'joint.py'

from mmaff_ext.datasets import set_input

set_input(_base_, stream={!r})
"""


def prepared_file(folder: Path) -> Output:
    return Output(folder / PREPARED, 'prepare folder', mark=_HEADING)


def prepared_config(summary: Prepared, layout: Layout, mirror: bool) -> str:
    settings = dict(
        layout=layout.spec,
        bodies=max(summary.bodies),
        mirror=mirror,
        clips=summary.splits['train'],
        class_names=list(summary.classes),
        ann_file=ANN_FILE,
        val='val' if 'val' in summary.splits else 'test',
    )
    texts = {
        key: pformat(x, width=88, compact=True, sort_dicts=False) for key, x in settings.items()
    }
    caveats = f'data_notes = {summary.caveats!r}\n' if summary.caveats else ''
    return escape_templates(_TEMPLATE.format(**texts) + caveats)


def check_folder(folder: Path) -> None:
    """Refuse a folder whose stream configs were not made here, since they would be kept."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f'{folder}: is a file, but a folder is to be written there')
    prepared_file(folder).check()
    for stream in FUSED_STREAMS:
        if (path := folder / f'{stream}.py').exists() and not (folder / PREPARED).exists():
            raise InputError(f'{path}: was not made by `mmaff prepare`; choose another --out')


def missing_configs(folder: Path) -> dict[Path, str]:
    """The text of each stream's config, unless the folder has its streams already."""
    if (folder / PREPARED).exists() and 'joint' in stream_files(folder):
        return {}
    texts = {}
    for stream, shipped in find_experiment('ntu60_xsub').configs.items():
        text = _OTHER_STREAM.format(stream)
        if stream == 'joint':
            text = f'# Settings here apply to every stream.\n_base_ = {PREPARED!r}\n\n'
        if not (path := folder / f'{stream}.py').exists():
            texts[path] = f'{text}fusion_weight = {shipped.fusion_weight}\n'
    return texts
