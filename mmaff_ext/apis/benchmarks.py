"""The paper's experiment: train three streams, test them, fuse."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from ..card import innermost_dataset
from ..engine.runner import apply_ann_file
from ..errors import InputError
from ..evaluation import fuse_dumps
from ..files import StrPath, write_text
from .experiments import find_experiment, scale_schedule
from .init_weights import start_from
from .report import record_learned, write_report
from .stream_job import run_stream
from .work_dir import claiming, run_settings


def run_benchmark(
    benchmark: str,
    *,
    ann_file: StrPath | None = None,
    work_dir: StrPath | None = None,
    nproc: int | None = None,
    epochs: int | None = None,
    seed: int = 1,
    batch_size: int | None = None,
    init: StrPath | None = None,
    tensorboard: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return, and write to ``work_dir/results.json``, the last epoch's test accuracies.

    ``report.html`` is written beside it. Called again with the same settings and data, it goes on
    from the last checkpoint.

    Args:
        benchmark: One of ``EXPERIMENTS``, or a folder that ``prepare_folder`` wrote.
        ann_file: The annotation file, if not the config's.
        work_dir: Where everything is written; ``work_dirs/<benchmark>`` by default.
        nproc: Processes to train in; by default two if there are two GPUs, else one.
        epochs: The length that the schedule is scaled to.
        seed: The seed of every stream.
        batch_size: Clips per step in each process. The learning rate follows the total.
        init: A trained model to fine-tune: a checkpoint, work directory or imported model.
        tensorboard: Also write TensorBoard's logs.
        cfg_options: Overrides for all three configs, with dotted keys.
    """
    experiment = find_experiment(benchmark)
    nproc = min(max(torch.cuda.device_count(), 1), 2) if nproc is None else nproc
    for name, value in (('nproc', nproc), ('epochs', epochs), ('batch_size', batch_size)):
        if value is not None and value < 1:
            raise InputError(f'{name} is {value}; it must be at least 1')
    if not 0 <= seed < 2**31:
        raise InputError(f'seed is {seed}; it must be from 0 to {2**31 - 1}')
    folder = Path(work_dir or f'work_dirs/{experiment.name}')
    configs = {stream: Config.fromfile(path) for stream, path in experiment.configs.items()}
    dumps = {stream: folder / f'{stream}.pkl' for stream in configs}

    if init is not None:
        start_from(init, configs)
    for stream, cfg in configs.items():
        cfg.ann_file = str(ann_file or cfg.ann_file)
        cfg.randomness = dict(seed=seed)
        if batch_size is not None:
            cfg.train_dataloader.batch_size = batch_size
        if epochs is not None:
            scale_schedule(cfg, epochs)
        if tensorboard:
            cfg.tensorboard = True
        cfg.merge_from_dict(dict(cfg_options or {}))
        apply_ann_file(cfg)
        cfg.work_dir = str(folder / stream)
        cfg.custom_hooks = [*cfg.get('custom_hooks', []), dict(type='ProgressBarHook', name=stream)]
        cfg.test_evaluator = [
            *cfg.test_evaluator,
            dict(type='DumpResults', out_file_path=str(dumps[stream])),
        ]

    weights = [cfg.get('fusion_weight', 1.0) for cfg in configs.values()]
    if not (
        all(isinstance(w, int | float) and 0 <= w < math.inf for w in weights) and any(weights)
    ):
        raise InputError(f'fusion_weight is {weights}; each must be a number from 0, not all zero')

    with claiming(folder, configs, run_settings(configs, nproc)):
        for stream, cfg in configs.items():
            if not dumps[stream].exists():
                # inference_recognizer reads this copy, which an override of the loader's misses.
                cfg.test_pipeline = innermost_dataset(cfg.test_dataloader)['pipeline']
                run_stream(cfg, nproc)
        results = fuse_dumps(list(dumps.values()), weights)
        write_text(folder / 'results.json', json.dumps(results, indent=2) + '\n')
        for cfg in configs.values():
            record_learned(cfg)
        write_report(folder, results)
    return results
