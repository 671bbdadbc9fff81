"""The paper's experiment: train three streams, test them, fuse."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..engine.devices import choose_device
from ..engine.overrides import merge_options
from ..errors import InputError
from ..files import StrPath, write_text
from ..progress import say
from ..recipes import scale_schedule
from .distillation import STUDENT, add_teachers, student_config
from .experiments import find_experiment
from .init_weights import start_from
from .model_files import tested_checkpoint
from .report import record_learned, report_file, score_run, write_report
from .stream_job import StreamJob
from .work_dir import claiming, input_digests, run_settings

_RESERVED = {
    'work_dir': 'use --work-dir',
    'launcher': 'use --nproc',
    'resume': 'it always goes on from the last checkpoint',
}


def _processes(device: str | None, nproc: int | None) -> int:
    """The number of processes, once the device is seen to take that many."""
    chosen = choose_device(device, nproc if nproc and nproc > 1 else None)
    return nproc or (min(torch.cuda.device_count(), 2) if str(chosen) == 'cuda' else 1)


def _has_student(folder: Path) -> bool:
    """Whether there are scores of a distilled network, and the network itself."""
    if not (folder / f'{STUDENT}.pkl').exists():
        return False
    try:
        tested_checkpoint(folder / STUDENT)
    except InputError as error:
        say(f'note: the results leave out the distilled network, for --distil to mend: {error}')
        return False
    return True


def run_benchmark(
    benchmark: str,
    *,
    recipe: str | None = None,
    ann_file: StrPath | None = None,
    work_dir: StrPath | None = None,
    device: str | None = None,
    nproc: int | None = None,
    epochs: int | None = None,
    seed: int = 1,
    batch_size: int | None = None,
    init: StrPath | None = None,
    distil: bool = False,
    tensorboard: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return, and write to ``work_dir/results.json``, the last epoch's test accuracies.

    ``report.html`` is written beside it. Called again with the same settings and data, it goes on
    from the last checkpoint.

    Args:
        benchmark: One of ``EXPERIMENTS``, or a folder that ``prepare_folder`` wrote.
        recipe: ``'paper'``, the default of ``EXPERIMENTS``, or ``'strong'``, that of a folder.
        ann_file: The annotation file, if not the config's.
        work_dir: Where everything is written; by default ``work_dirs/<benchmark>``, with
            ``_<recipe>`` added for a recipe that is not the benchmark's default.
        device: Such as ``'cpu'`` or ``'cuda:1'``; by default a GPU if torch sees one.
        nproc: Processes to train in; by default two if there are two GPUs, else one.
        epochs: The length that the schedule is scaled to.
        seed: The seed of every stream.
        batch_size: Clips per step in each process. The paper's learning rate follows the total.
        init: A trained model to fine-tune: a checkpoint, work directory or imported model.
        distil: Then train one network on the fusion's scores, in ``work_dir/distilled``.
        tensorboard: Also write TensorBoard's logs.
        cfg_options: Overrides for all three configs, with dotted keys.
    """
    experiment = find_experiment(benchmark, recipe)
    for name, value in (('nproc', nproc), ('epochs', epochs), ('batch_size', batch_size)):
        if value is not None and value < 1:
            raise InputError(f'{name} is {value}; it must be at least 1')
    if not 0 <= seed < 2**31:
        raise InputError(f'seed is {seed}; it must be from 0 to {2**31 - 1}')
    folder = Path(work_dir or f'work_dirs/{experiment.name}')
    configs = experiment.configs

    if init is not None:
        start_from(init, configs)
    for cfg in configs.values():
        cfg.ann_file = str(ann_file or cfg.ann_file)
        cfg.randomness = dict(seed=seed)
        if batch_size is not None:
            cfg.train_dataloader.batch_size = batch_size
        if epochs is not None:
            scale_schedule(cfg, epochs)
        if tensorboard:
            cfg.tensorboard = True
        if device is not None:
            cfg.device = device
        merge_options(cfg, cfg_options, _RESERVED)
    nproc = _processes(next(iter(configs.values())).get('device'), nproc)
    weights = [cfg.get('fusion_weight', 1.0) for cfg in configs.values()]
    if not (
        all(isinstance(w, int | float) and 0 <= w < math.inf for w in weights) and any(weights)
    ):
        raise InputError(f'fusion_weight is {weights}; each must be a number from 0, not all zero')

    student = None
    if distil:
        student = StreamJob(student_config(configs), folder, STUDENT, weights)
    jobs = [StreamJob(cfg, folder, stream) for stream, cfg in configs.items()]
    digests = input_digests(configs.values())

    with claiming(folder, [*configs, STUDENT], run_settings(configs, nproc, digests)):
        pending = [job for job in (*jobs, student) if job and not job.is_finished(digests)]
        report_file(folder).check()
        for job in pending:
            job.check()
        for job in pending:
            if job is student:
                add_teachers(job.cfg, configs, weights)
            job.run(nproc, digests)
        results = score_run(folder, dict(zip(configs, weights, strict=True)), _has_student(folder))
        write_text(folder / 'results.json', json.dumps(results, indent=2) + '\n')
        for cfg in configs.values():
            record_learned(cfg)
        write_report(folder, results)
    return results
