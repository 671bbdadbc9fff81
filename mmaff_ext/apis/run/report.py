"""``report.html``, from what a run leaves in its work directory.

The page is made from data files alone. It needs no config or annotation file, which are code.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from mmaction.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.registry import DefaultScope

from ...checkpoints import last_checkpoint, read_checkpoint
from ...checkpoints.card import Card
from ...datasets.settings import innermost_dataset
from ...errors import InputError
from ...evaluation import accuracies, fuse_dumps, fuse_scores
from ...evaluation.dumps import read_dump
from ...files import StrPath, write_text
from ...models import inspect_blocks
from ...outputs import Output
from ...progress import say
from ...skeleton import get_layout
from ...visualization.learned import Learned, summarize_blocks
from ..inference.predictor import card_class_names, card_layout
from ..model_files import read_results, tested_scores
from .baselines import has_staf_blocks
from .distillation import STUDENT

_LEARNED = 'learned.json'
_SAMPLE_CLIPS = 32
_TITLE = re.compile(b': MMAFF report</title>')


@DefaultScope.overwrite_default_scope('mmaction')
def record_learned(cfg: Config) -> None:
    """Note a trained stream's topologies and gates on some test clips, unless that is done.

    The model and the data come from the config, which may name a user's own classes.
    """
    record, checkpoint = Path(cfg.work_dir, _LEARNED), last_checkpoint(cfg.work_dir)
    if record.exists() or checkpoint is None or not has_staf_blocks(cfg):
        return
    card, recognizer = Card.from_config(cfg), MODELS.build(cfg.model).eval()
    read_checkpoint(checkpoint).load_into(recognizer, card)
    with patch.object(MMLogger.get_current_instance(), 'disabled', True):  # it prints a count
        dataset = DATASETS.build(innermost_dataset(cfg.test_dataloader))
    chosen = np.random.default_rng(0).permutation(len(dataset))[:_SAMPLE_CLIPS].tolist()
    try:
        blocks = inspect_blocks(recognizer, torch.stack([dataset[i]['inputs'][0] for i in chosen]))
    except Exception as error:  # a user's own blocks may be built in any way
        say(f'note: the report leaves out what the blocks of {cfg.work_dir} learnt: {error!r}')
        return
    if not blocks:
        return
    clips = [dataset.get_data_info(i)['keypoint'] for i in chosen]
    layouts = card_layout(card), get_layout(recognizer.backbone.layout)
    write_text(record, json.dumps(asdict(summarize_blocks(blocks, clips, *layouts))))


def _class_names(stream: Path, classes: int) -> list[str]:
    """Numbers, if the checkpoints have been cleared away."""
    checkpoint = last_checkpoint(stream)
    card = read_checkpoint(checkpoint).card if checkpoint else None
    names = card_class_names(card) if card else list(map(str, range(classes)))
    if len(names) != classes:
        raise InputError(f'{checkpoint}: has {len(names)} classes, but its scores have {classes}')
    return names


def _read_learned(record: Path) -> Learned:
    try:
        return Learned(**json.loads(record.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f'{record}: is damaged; remove it, and `mmaff run` again') from error


def score_run(folder: Path, weights: dict[str, float], distilled: bool) -> dict[str, Any]:
    """The accuracies of a run's streams, of their fusion, and of its distilled network, if any."""
    dumps = [tested_scores(folder / stream) for stream in weights]
    results = fuse_dumps(dumps, list(weights.values()))
    if distilled:
        alone = read_dump(tested_scores(folder / STUDENT))
        assert alone.labels is not None
        for metric, figure in accuracies(alone.scores, alone.labels).items():
            results[metric][STUDENT] = figure
    return results


def report_file(folder: Path) -> Output:
    return Output(folder / 'report.html', 'report', mark=_TITLE, option='--work-dir')


def write_report(work_dir: StrPath, results: dict[str, Any] | None = None) -> Path:
    """Write ``report.html`` in the work directory of a finished ``mmaff run``.

    Args:
        results: The fusion of its scores, if the caller has just computed that.
    """
    from ...visualization.logs import read_curves  # matplotlib is slow to import
    from ...visualization.report import render_report

    folder = Path(work_dir)
    stored = read_results(folder)
    weights = stored['weights']
    dumps = [folder / f'{stream}.pkl' for stream in weights]
    results = results or score_run(folder, weights, STUDENT in stored.get('top1', ()))
    results = {**results, 'notes': stored.get('notes', [])}
    fused = fuse_scores(dumps, list(weights.values()))
    assert fused.labels is not None
    records = {stream: folder / stream / _LEARNED for stream in weights}
    page = render_report(
        folder.resolve().name,
        results,
        class_names=_class_names(folder / next(iter(weights)), fused.scores.shape[1]),
        labels=fused.labels,
        predicted=fused.scores.argmax(axis=1),
        curves={stream: read_curves(folder / stream) for stream in weights},
        learned={stream: _read_learned(file) for stream, file in records.items() if file.exists()},
    )
    report_file(folder).write_text(page.encode(errors='replace').decode())  # any folder name
    return folder / 'report.html'
