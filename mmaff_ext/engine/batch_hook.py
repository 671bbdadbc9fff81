"""Keeping a resumed run's learning rate right."""

from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..errors import InputError


def _total_batch(runner: Runner) -> int:
    return runner.world_size * runner.train_dataloader.batch_sampler.batch_size


@HOOKS.register_module()
class SameBatchHook(Hook):
    """Refuse to resume with another total batch, which the saved learning rate would not follow."""

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint['meta']['total_batch'] = _total_batch(runner)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        saved = checkpoint.get('meta', {}).get('total_batch')
        training = not isinstance(runner.optim_wrapper, dict | None)  # built by train() alone
        if saved and training and runner.cfg.get('resume') and saved != _total_batch(runner):
            raise InputError(
                f'the run to resume had {saved} clips a step, but this one has '
                f'{_total_batch(runner)}; change train_dataloader.batch_size or the number of '
                'processes'
            )
