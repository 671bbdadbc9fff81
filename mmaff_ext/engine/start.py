"""Where training starts: from nothing, from other weights, or where it stopped."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.optim import CosineAnnealingParamScheduler
from mmengine.runner import Runner

from ..checkpoints.reading import Checkpoint, last_checkpoint, lost_checkpoint
from ..compat.runner import accumulated_batches
from ..errors import InputError
from .data_checks import unwrapped_dataset

#: Where in a checkpoint's ``meta`` :func:`run_facts` are.
RUN_KEY = 'mmaff_run'


@dataclass(frozen=True)
class Start:
    """A checkpoint to resume, or weights to fine-tune, or neither."""

    resume: str | None = None
    fine_tune: str | None = None
    note: str | None = None


def _configured_weights(cfg: Config) -> str | None:
    """``--resume`` clears ``load_from``, which a run killed before its first checkpoint needs."""
    written = Config.fromfile(cfg.filename) if cfg.filename else {}
    return None if written.get('resume') else written.get('load_from')


def choose_start(cfg: Config, work_dir: str) -> Start:
    """Follow ``resume`` and ``load_from``, unless that would overwrite the run in ``work_dir``."""
    resume, named, last = cfg.get('resume'), cfg.get('load_from'), last_checkpoint(work_dir)
    if resume and not named:
        lost = lost_checkpoint(work_dir)
        note = f'{lost} is missing; going on from {last or "the start"}' if lost else None
        if last:
            return Start(resume=str(last), note=note)
        return Start(fine_tune=_configured_weights(cfg), note=note)
    if last and not (resume and Path(named).parent.resolve() == last.parent.resolve()):
        raise InputError(
            f'{work_dir}: holds a run, up to {last.name}; go on with it by a plain --resume, '
            'or choose another --work-dir'
        )
    return Start(resume=named) if resume else Start(fine_tune=named)


def training_clips(runner: Runner) -> list[dict]:
    dataset = unwrapped_dataset(runner.train_dataloader)
    return getattr(dataset, 'data_list', [])


def run_facts(runner: Runner) -> dict[str, Any]:
    """What a checkpoint's step count and learning rate take for granted."""
    clips = [(str(clip.get('frame_dir')), clip.get('label')) for clip in training_clips(runner)]
    joints = hashlib.sha256()
    for clip in training_clips(runner):
        for key in ('keypoint', 'keypoint_score'):
            joints.update(np.ascontiguousarray(clip.get(key, ())).data)
    return {
        'accumulated': accumulated_batches(runner.optim_wrapper),
        'joints': joints.hexdigest(),
        'total_batch': runner.world_size * runner.train_dataloader.batch_sampler.batch_size,
        'epoch_steps': len(runner.train_dataloader),
        'clips': hashlib.sha256(repr(clips).encode()).hexdigest(),
    }


def check_cosine(checkpoint: Checkpoint, schedulers: Any) -> None:
    """The schedule comes from the checkpoint, and after a cosine's end the rate stays at zero."""
    saved = checkpoint.contents.get('param_schedulers', [])
    for state, scheduler in zip(saved, schedulers or [], strict=False):
        if isinstance(scheduler, CosineAnnealingParamScheduler) and state['end'] != scheduler.end:
            raise InputError(
                f'{checkpoint.path}: its cosine schedule is for a run of another length; '
                'to train on from it, set load_from and leave out --resume'
            )


def check_resumable(checkpoint: Checkpoint, facts: dict[str, Any]) -> None:
    path, contents = checkpoint.path, checkpoint.contents
    if not {'meta', 'optimizer', 'message_hub'} <= contents.keys():
        raise InputError(
            f'{path}: holds no optimizer state, so it cannot be resumed; '
            'to fine-tune it, set load_from and leave out --resume'
        )
    saved = facts | contents['meta'].get(RUN_KEY, {})
    if saved['total_batch'] != facts['total_batch']:
        raise InputError(
            f'{path}: the run to resume had {saved["total_batch"]} clips a step, but this one has '
            f'{facts["total_batch"]}; change train_dataloader.batch_size or the number of processes'
        )
    if saved['accumulated'] != facts['accumulated']:
        raise InputError(
            f'{path}: the run to resume had accumulative_counts={saved["accumulated"]}, '
            f'but this one has {facts["accumulated"]}'
        )
    if saved['clips'] != facts['clips'] or saved['joints'] != facts['joints']:
        raise InputError(
            f'{path}: the run to resume trained on other clips or labels; give it its own data, '
            f'or remove {Path(path).parent} to train anew'
        )
    if saved['epoch_steps'] != facts['epoch_steps']:
        raise InputError(
            f'{path}: the run to resume had {saved["epoch_steps"]} steps an epoch, '
            f'but this one has {facts["epoch_steps"]}'
        )
