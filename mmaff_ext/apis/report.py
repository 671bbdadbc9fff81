"""``report.html``, from what a run leaves in its work directory.

The page is made from data files alone. It needs no config or annotation file, which are code.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from mmaction.registry import DATASETS
from mmengine.config import Config
from mmengine.registry import DefaultScope

from ..card import innermost_dataset
from ..engine import load_model, read_checkpoint
from ..errors import InputError
from ..evaluation import fuse_scores
from ..files import StrPath, write_text
from ..models import MMAFF, MMAFFRecognizer, inspect_blocks
from ..skeleton import get_layout
from ..visualization.learned import Learned, summarize_blocks
from .model_files import read_results, stream_checkpoint
from .predictor import card_class_names, card_layout
from .torch_predictor import network_inputs

_LEARNED = 'learned.json'
_SAMPLE_CLIPS = 32


def record_learned(cfg: Config) -> None:
    """Note a trained stream's topologies and gates on some test clips, unless that is done."""
    record = Path(cfg.work_dir, _LEARNED)
    if record.exists() or cfg.model.backbone.type != MMAFF.__name__:
        return
    card, recognizer, pipeline = load_model(stream_checkpoint(record.parent))
    assert isinstance(recognizer, MMAFFRecognizer)
    with DefaultScope.overwrite_default_scope('mmaction'):
        dataset = DATASETS.build({**innermost_dataset(cfg.test_dataloader), 'pipeline': []})
    chosen = np.random.default_rng(0).permutation(len(dataset))[:_SAMPLE_CLIPS]
    clips = [np.asarray(dataset[int(i)]['keypoint'], np.float32) for i in chosen]
    blocks = inspect_blocks(recognizer, torch.cat([network_inputs(pipeline, x) for x in clips]))
    layouts = card_layout(card), get_layout(recognizer.backbone.layout)
    write_text(record, json.dumps(asdict(summarize_blocks(blocks, clips, *layouts))))


def _read_learned(record: Path) -> Learned:
    try:
        return Learned(**json.loads(record.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f'{record}: is damaged; remove it, and `mmaff run` again') from error


def write_report(work_dir: StrPath) -> Path:
    """Write ``report.html`` in the work directory of a finished ``mmaff run``."""
    from ..visualization.logs import read_curves  # matplotlib is slow to import
    from ..visualization.report import render_report

    folder = Path(work_dir)
    results = read_results(folder)
    weights = results['weights']
    dumps = [folder / f'{stream}.pkl' for stream in weights]
    fused = fuse_scores(dumps, list(weights.values()))
    if fused.labels is None or len(fused.labels) != results['clips']:
        raise InputError(f'{dumps[0]}: does not have the clips of results.json')
    checkpoint = read_checkpoint(stream_checkpoint(folder / next(iter(weights))))
    names = card_class_names(checkpoint.card) if checkpoint.card else []
    if len(names) != fused.scores.shape[1]:
        raise InputError(f'{checkpoint.path}: does not have the classes of {dumps[0]}')
    records = {stream: folder / stream / _LEARNED for stream in weights}
    page = render_report(
        folder.resolve().name,
        results,
        class_names=names,
        labels=fused.labels,
        predicted=fused.scores.argmax(axis=1),
        curves={stream: read_curves(folder / stream) for stream in weights},
        learned={stream: _read_learned(file) for stream, file in records.items() if file.exists()},
    )
    write_text(folder / 'report.html', page)
    return folder / 'report.html'
