"""A progress bar over a run's steps."""

import sys
from typing import Any

from mmaction.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..progress import progress_bar


@HOOKS.register_module()
class ProgressBarHook(Hook):
    """Shows training and testing on standard error, under ``name``."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.bar = progress_bar()

    def _start(self, what: str, total: int, done: int) -> None:
        self.bar = progress_bar()
        self.task = self.bar.add_task(f'{what} {self.name}', total=total, completed=done)
        self.bar.start()
        self.bar.console.show_cursor()  # an error would leave it hidden

    @master_only
    def before_train(self, runner: Runner) -> None:
        if report := getattr(runner, 'fine_tuning_report', None):
            print(report, file=sys.stderr)
        self._start('training', runner.max_iters, runner.iter)

    @master_only
    def before_test(self, runner: Runner) -> None:
        self._start('testing', len(runner.test_dataloader), 0)

    @master_only
    def _after_iter(self, *args: Any, mode: str = 'train', **kwargs: Any) -> None:
        if mode != 'val':
            self.bar.update(self.task, advance=1, refresh=True)

    @master_only
    def after_run(self, runner: Runner) -> None:
        self.bar.stop()
