"""Saving checkpoints so that a good one is always there."""

import os
import re
from pathlib import Path
from typing import Any

import torch
from mmaction.registry import HOOKS
from mmengine.dist import all_reduce_params
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner

from ...checkpoints.reading import POINTER
from ...errors import InputError
from ...files import write_text
from .loss import LateLossHook, diverged


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """MMEngine's hook and options, keeping three checkpoints by default.

    MMEngine's removes an old checkpoint before the new one exists, saves weights that are NaN, and
    records absolute paths, so that a copy of a work directory reads and deletes in the original.
    """

    def __init__(self, *, max_keep_ckpts: int = 3, **options: Any) -> None:
        if '://' in str(options.get('out_dir')):
            raise InputError("the checkpoint hook's out_dir must be a folder on this machine")
        super().__init__(**options)
        self.keep = max_keep_ckpts

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)

        def here(best: object) -> str | None:
            name = Path(str(best)).name
            return str(Path(self.out_dir, name)) if name.startswith('best_') else None

        self.best_ckpt_path: str | None = here(getattr(self, 'best_ckpt_path', None))
        bests = getattr(self, 'best_ckpt_path_dict', {})
        self.best_ckpt_path_dict: dict = {key: here(path) for key, path in bests.items()}

    def after_train(self, runner: Runner) -> None:
        """After an early stop, the last epoch may be one that the interval skips."""
        step = runner.epoch if self.by_epoch else runner.iter
        unsaved = Path(self.last_ckpt or '').name != self.filename_tmpl.format(step)
        if self.save_last and unsaved and getattr(runner.train_loop, 'stop_training', False):
            self._save_checkpoint_with_step(
                runner, step, dict(epoch=runner.epoch, iter=runner.iter)
            )
        super().after_train(runner)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """The log history grows with every step, and the log files have it."""
        hub = checkpoint['message_hub']
        info = {key: x for key, x in hub['runtime_info'].items() if key.startswith('best_')}
        hub.update(log_scalars={}, runtime_info=info, resumed_keys=dict.fromkeys(info, True))

    def _save_checkpoint_with_step(self, runner: Runner, step: int, meta: dict) -> None:
        for hook in runner.hooks:
            if isinstance(hook, LateLossHook):
                hook.read(runner)
        if not self.by_epoch:  # only the first process's running statistics are saved
            all_reduce_params(list(runner.model.buffers()), op='mean')
        # The last step's loss can be finite when its gradient is not.
        tensors = [x.flatten() for x in runner.model.state_dict().values() if x.is_floating_point()]
        if not torch.cat(tensors).isfinite().all():
            raise diverged(runner, f'the weights are not finite after step {meta["iter"]}')

        path = Path(self.out_dir, self.filename_tmpl.format(step))
        self.last_ckpt: str | None = str(path)
        runner.save_checkpoint(
            str(path.parent),
            path.name,
            save_optimizer=self.save_optimizer,
            save_param_scheduler=self.save_param_scheduler,
            meta=meta,
            by_epoch=self.by_epoch,
            **self.args,
        )
        if runner.rank == 0:
            write_text(Path(runner.work_dir, POINTER), os.path.relpath(path, runner.work_dir))
            self._remove_old(step)

    def _remove_old(self, step: int) -> None:
        """Going by the folder, not by a list, also finds those that a kill left behind."""
        saved = {
            int(digits): path
            for path in Path(self.out_dir).iterdir()
            for digits in re.findall('[0-9]+', path.name)
            if int(digits) <= step and path.name == self.filename_tmpl.format(int(digits))
        }
        if self.keep > 0:
            for old in sorted(saved)[: -self.keep]:
                saved[old].unlink()
