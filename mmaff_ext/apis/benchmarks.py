"""The paper's experiment: train three streams, test them, fuse."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from ..config_files import config_path
from ..datasets.dataset import require_annotation_file
from ..engine.runner import apply_ann_file, dataset_configs
from ..errors import InputError, check_choice
from ..evaluation import fuse_dumps
from ..files import StrPath, write_text
from .stream_job import run_stream

#: The authors' fusion weights.
BENCHMARKS = {
    'ntu60_xsub': {'joint': 0.6, 'bone': 0.8, 'limb': 0.6},
    'ntu60_xview': {'joint': 0.6, 'bone': 0.6, 'limb': 0.5},
    'ntu120_xsub': {'joint': 0.6, 'bone': 0.8, 'limb': 0.6},
    'ntu120_xset': {'joint': 0.6, 'bone': 1.0, 'limb': 0.8},
}


def scale_schedule(cfg: Config, epochs: int) -> None:
    """Fit the recipe's warm-up and decays, in proportion, into ``epochs``."""
    factor = epochs / cfg.train_cfg.max_epochs
    warm_up, decay = cfg.param_scheduler
    decay.milestones = [max(round(epoch * factor), 1) for epoch in decay.milestones]
    # The rate changes by epoch, so the shortest warm-up has two.
    warm_up.end = min(max(round(warm_up.end * factor), 2), decay.milestones[0])
    warm_up.start_factor = 1 / warm_up.end
    cfg.param_scheduler = [warm_up, decay] if warm_up.end > 1 else [decay]
    cfg.train_cfg.max_epochs = epochs


def _digest(path: str) -> str:
    require_annotation_file(path)
    digest = hashlib.sha256()
    with open(path, 'rb') as file:
        while block := file.read(1 << 24):
            digest.update(block)
    return digest.hexdigest()


def _claim(work_dir: Path, settings: dict[str, Any]) -> None:
    """Record the settings, unless the folder holds results that were made with other ones."""
    record = work_dir / 'settings.json'
    text = json.dumps(settings, indent=2, default=str)
    streams = BENCHMARKS[settings['benchmark']]
    if any(any(work_dir.glob(form.format(s))) for s in streams for form in ('{}.pkl', '{}/*.pth')):
        earlier = json.loads(record.read_bytes()) if record.is_file() else {}
        if changed := [key for key, value in json.loads(text).items() if earlier.get(key) != value]:
            raise InputError(
                f'{work_dir}: holds a run that differs in {", ".join(changed)}; '
                'choose another --work-dir, or remove this one'
            )
    write_text(record, text + '\n')


def run_benchmark(
    benchmark: str,
    *,
    ann_file: StrPath | None = None,
    work_dir: StrPath | None = None,
    nproc: int | None = None,
    epochs: int | None = None,
    seed: int = 1,
    batch_size: int | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return, and write to ``work_dir/results.json``, the last epoch's test accuracies.

    Called again with the same settings and data, it goes on from the last checkpoint.

    Args:
        benchmark: One of ``BENCHMARKS``.
        ann_file: The annotation file, if not the config's.
        work_dir: Where everything is written; ``work_dirs/<benchmark>`` by default.
        nproc: Processes to train in; by default two if there are two GPUs, else one.
        epochs: The length that the schedule is scaled to.
        seed: The seed of every stream.
        batch_size: Clips per step in each process. The learning rate follows the total.
        cfg_options: Overrides for all three configs, with dotted keys.
    """
    check_choice('benchmark', benchmark, BENCHMARKS)
    nproc = min(max(torch.cuda.device_count(), 1), 2) if nproc is None else nproc
    for name, value in (('nproc', nproc), ('epochs', epochs), ('batch_size', batch_size)):
        if value is not None and value < 1:
            raise InputError(f'{name} is {value}; it must be at least 1')
    if not 0 <= seed < 2**31:
        raise InputError(f'seed is {seed}; it must be from 0 to {2**31 - 1}')
    folder = Path(work_dir or f'work_dirs/{benchmark}')
    weights = BENCHMARKS[benchmark]
    dumps = {stream: folder / f'{stream}.pkl' for stream in weights}

    configs = {}
    for stream, dump in dumps.items():
        cfg = configs[stream] = Config.fromfile(config_path(f'mmaff_{benchmark}_{stream}'))
        cfg.ann_file = str(ann_file or cfg.ann_file)
        cfg.randomness = dict(seed=seed)
        if batch_size is not None:
            cfg.train_dataloader.batch_size = batch_size
        if epochs is not None:
            scale_schedule(cfg, epochs)
        cfg.merge_from_dict(dict(cfg_options or {}))
        apply_ann_file(cfg)
        cfg.work_dir = str(folder / stream)
        cfg.resume = any(Path(cfg.work_dir).glob('*.pth'))
        cfg.load_from = None if cfg.resume else cfg.load_from
        cfg.custom_hooks = [*cfg.get('custom_hooks', []), dict(type='ProgressBarHook', name=stream)]
        cfg.test_evaluator = [
            *cfg.test_evaluator,
            dict(type='DumpResults', out_file_path=str(dump)),
        ]

    files = dict.fromkeys(dataset['ann_file'] for dataset in dataset_configs(cfg))
    settings = {
        'benchmark': benchmark,
        'data': [_digest(file) for file in files],
        'nproc': nproc,
        'epochs': cfg.train_cfg.max_epochs,
        'seed': seed,
        'batch_size': cfg.train_dataloader.batch_size,
        'cfg_options': dict(cfg_options or {}),
    }
    _claim(folder, settings)
    for stream, cfg in configs.items():
        if not dumps[stream].exists():
            config = folder / stream / f'{stream}.py'
            write_text(config, cfg.pretty_text)
            run_stream(config, nproc)
    results = fuse_dumps(list(dumps.values()), list(weights.values()))
    write_text(folder / 'results.json', json.dumps(results, indent=2) + '\n')
    return results
