"""Logging the loss, and ending a run whose loss is not finite, without waiting on the device."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from mmaction.registry import HOOKS
from mmengine.dist import all_gather_object
from mmengine.hooks import LoggerHook, RuntimeInfoHook
from mmengine.runner import Runner

from ...checkpoints.reading import last_checkpoint
from ...errors import InputError

#: A broken run goes on for at most this many steps, however seldom it logs.
MAX_UNREAD_STEPS = 100


@dataclass(frozen=True)
class _Step:
    number: int
    clips: list[str | None]
    outputs: dict[str, Any]


def _to_host(values: list[Any]) -> list[float]:
    """One transfer for them all."""
    if all(isinstance(value, torch.Tensor) for value in values):
        return torch.stack(values).flatten().tolist()
    return [float(value) for value in values]


def diverged(runner: Runner, problem: str) -> InputError:
    last = last_checkpoint(runner.work_dir)
    kept = f'The last good checkpoint is {last}' if last else 'There is no checkpoint yet'
    return InputError(f'{problem}. Check the data, or lower the learning rate. {kept}')


@HOOKS.register_module()
class LateLossHook(RuntimeInfoHook):
    """MMEngine's hook reads each value of each step at once, which makes the host wait for a GPU.

    This one keeps them on the device, and reads them together before a log line or a checkpoint.
    """

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self.unread: list[_Step] = []
        self.intervals = [hook.interval for hook in runner.hooks if isinstance(hook, LoggerHook)]

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        clips = [getattr(sample, 'frame_dir', None) for sample in data_batch['data_samples']]
        values = {k: x.detach() if torch.is_tensor(x) else x for k, x in (outputs or {}).items()}
        self.unread.append(_Step(runner.iter + 1, clips, values))
        if (
            any(self.every_n_inner_iters(batch_idx, interval) for interval in self.intervals)
            or self.end_of_epoch(runner.train_dataloader, batch_idx)
            or self.is_last_train_iter(runner)
            or len(self.unread) >= MAX_UNREAD_STEPS
        ):
            self.read(runner)

    def after_val_epoch(self, runner: Runner, metrics: dict | None = None) -> None:
        """The logger would average a loss with earlier epochs', and draw it among training's."""
        if metrics and 'loss' in metrics:
            metrics['val_loss'] = metrics['loss']
            runner.message_hub.log_scalars.pop('val/val_loss', None)
        super().after_val_epoch(runner, {k: x for k, x in (metrics or {}).items() if k != 'loss'})

    def read(self, runner: Runner) -> None:
        """Log the waiting values, or raise. Every process must call this at the same step."""
        steps, self.unread = self.unread, []
        if not steps:
            return
        broken = []
        for key in dict.fromkeys(key for step in steps for key in step.outputs):
            having = [step for step in steps if key in step.outputs]
            for step, x in zip(having, _to_host([s.outputs[key] for s in having]), strict=True):
                runner.message_hub.update_scalar(f'train/{key}', x)
                if key == 'loss' and not math.isfinite(x):
                    broken.append((step.number, str(x), [str(c) for c in step.clips if c]))
        # The process with the bad clip sees it first, and spoils the others a step later.
        if firsts := [first for found in all_gather_object(broken[:1]) for first in found]:
            number, loss, clips = min(firsts)
            names = ', '.join(clips) or "without names (add 'frame_dir' to meta_keys)"
            where = f'at step {number} (epoch {runner.epoch + 1})'
            raise diverged(runner, f'the loss is {loss} {where}, on clips {names}')
