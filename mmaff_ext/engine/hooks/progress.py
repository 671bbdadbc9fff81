"""Progress over a run's steps."""

from typing import Any

from mmaction.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ...progress import Progress, say


@HOOKS.register_module()
class ProgressBarHook(Hook):
    """Shows the runner's notes, and training and testing, on standard error under ``name``."""

    #: A process that has no terminal of its own replaces it.
    start = Progress

    def __init__(self, name: str) -> None:
        self.name = name

    def _start(self, runner: Runner, what: str, total: int, done: int) -> None:
        for note in getattr(runner, 'notes', []):
            say(f'{self.name}: {note}')
        self.progress = self.start(f'{what} {self.name}', total, done)

    @master_only
    def before_train(self, runner: Runner) -> None:
        self._start(runner, 'training', runner.max_iters, runner.iter)

    @master_only
    def before_test(self, runner: Runner) -> None:
        self._start(runner, 'testing', len(runner.test_dataloader), 0)

    @master_only
    def _after_iter(self, *args: Any, mode: str = 'train', **kwargs: Any) -> None:
        if mode != 'val':
            self.progress.advance()

    @master_only
    def after_train(self, runner: Runner) -> None:
        self.progress.close()

    after_test = after_train
