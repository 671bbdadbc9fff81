"""The paper's experiment: train the streams, test them, fuse."""

import json
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...engine.data_checks import check_unchanged
from ...engine.devices import choose_device
from ...engine.overrides import merge_options
from ...engine.recipes import scale_schedule
from ...errors import InputError, check_fusion_weights
from ...files import StrPath, write_text
from ...progress import say
from ...registry import import_modules
from ..model_files import tested_checkpoint
from .baselines import fit_to_data, use_backbone
from .distillation import STUDENT, add_teachers, check_teachers, student_config
from .experiments import FUSED_STREAMS, find_experiment
from .init_weights import start_from
from .report import record_learned, report_file, score_run, write_report
from .side_by_side import run_side_by_side, threads_each
from .stream_job import StreamJob
from .work_dir import input_digests, lock_work_dir, run_settings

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
    backbone: str | None = None,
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
    imports: Sequence[StrPath] = (),
) -> dict[str, Any]:
    """Return, and write to ``work_dir/results.json``, the last epoch's test accuracies.

    ``report.html`` is written beside it. Called again with the same settings and data, it goes on
    from the last checkpoint.

    Args:
        benchmark: One of ``EXPERIMENTS``, or a folder that ``prepare_folder`` wrote.
        recipe: ``'paper'``, the default of ``EXPERIMENTS``, or ``'strong'``, that of a folder.
        backbone: ``'stgcn'``, ``'stgcnpp'``, ``'agcn'`` or a registered class, in place of MMAFF.
        ann_file: The annotation file, if not the config's.
        work_dir: Where everything is written; by default ``work_dirs/<benchmark>``, with
            ``_<recipe>`` and ``_<backbone>`` added where they are not the benchmark's default.
        device: Such as ``'cpu'`` or ``'cuda:1'``; by default a GPU if torch sees one.
        nproc: Processes to train in; by default two if there are two GPUs, else one.
        epochs: The length that the schedule is scaled to.
        seed: The seed of every stream.
        batch_size: Clips per step in each process. The paper's learning rate follows the total.
        init: A trained model to fine-tune: a checkpoint, work directory or imported model.
        distil: Then train one network on the fusion's scores, in ``work_dir/distilled``.
        tensorboard: Also write TensorBoard's logs.
        cfg_options: Overrides for every stream's config, with dotted keys.
        imports: Your own modules, by name or file, whose classes the configs name.
    """
    imports = [imports] if isinstance(imports, str | Path) else imports
    modules = import_modules(imports)
    experiment = find_experiment(benchmark, recipe)
    for name, value in (('nproc', nproc), ('epochs', epochs), ('batch_size', batch_size)):
        if value is not None and value < 1:
            raise InputError(f'{name} is {value}; it must be at least 1')
    if not 0 <= seed < 2**31:
        raise InputError(f'seed is {seed}; it must be from 0 to {2**31 - 1}')
    folder = Path(work_dir or f'work_dirs/{experiment.name}{f"_{backbone}" if backbone else ""}')
    configs = experiment.configs

    for cfg in configs.values():
        if backbone is not None:
            use_backbone(cfg, backbone)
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
        if modules:  # so that train.py and test.py can read the saved config
            named = cfg.get('custom_imports', {}).get('imports', [])
            cfg.merge_from_dict({'custom_imports.imports': [*np.ravel(named).tolist(), *modules]})
        merge_options(cfg, cfg_options, _RESERVED)
        fit_to_data(cfg)
    nproc = _processes(next(iter(configs.values())).get('device'), nproc)
    weights = {stream: cfg.get('fusion_weight', 1.0) for stream, cfg in configs.items()}
    check_fusion_weights(weights.values())

    student = StreamJob(student_config(configs), folder, STUDENT, weights) if distil else None
    jobs = [StreamJob(cfg, folder, stream) for stream, cfg in configs.items()]
    digests = input_digests(configs.values())

    @cache
    def pending() -> list[StreamJob]:
        return [job for job in (*jobs, student) if job and not job.is_finished(digests)]

    settings = run_settings(configs, nproc, digests)
    with lock_work_dir(folder, [*configs, STUDENT], settings, lambda: bool(pending())):
        report_file(folder).check()
        for job in pending():
            job.check()
        if student in pending():
            check_teachers(configs)
        if tuple(configs) != FUSED_STREAMS:
            say(f'The streams are {", ".join(configs)}')
        arguments = nproc, digests, list(map(str, imports))
        streams = {job.name: partial(job.run, *arguments) for job in pending() if job in jobs}
        if streams and (threads := threads_each(configs.values(), nproc)):
            crowded = {name: partial(run, crowded=threads < 4) for name, run in streams.items()}
            run_side_by_side(crowded, threads)
        else:
            for run in streams.values():
                run()
        if student and student in pending():
            add_teachers(student.cfg, configs, list(weights.values()))
            student.run(*arguments)
        if pending():
            check_unchanged([], digests)
        results = score_run(folder, weights, _has_student(folder))
        if notes := [n for cfg in configs.values() for n in cfg.get('data_notes', ())]:
            results['notes'] = list(dict.fromkeys(notes))
        write_text(folder / 'results.json', json.dumps(results, indent=2) + '\n')
        for cfg in configs.values():
            record_learned(cfg)
        write_report(folder, results)
    return results
