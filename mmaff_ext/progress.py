"""Progress and notes, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import timedelta

from rich import progress
from rich.console import Console

#: Seconds to the first line of a log. Each wait is twice the last, up to the longest.
_FIRST_WAIT, _LONGEST_WAIT = 5, 60


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress:
    """A bar on a terminal. In a log, a line now and then, with the time left."""

    def __init__(self, description: str, total: int, done: int = 0) -> None:
        console = Console(stderr=True)
        self.bar = progress.Progress(
            progress.TextColumn('{task.description}', markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
            auto_refresh=False,  # a drawing thread would be unsafe to fork
            speed_estimate_period=600,
            redirect_stdout=False,
            redirect_stderr=False,
            get_time=time.monotonic,
            disable=not console.is_interactive,
        )
        self.bar.add_task(description, total=total, completed=done)
        (self.task,) = self.bar.tasks
        self.bar.start()
        console.show_cursor()  # an error would leave it hidden
        self.shown, self.wait = time.monotonic(), _FIRST_WAIT if self.bar.disable else 0.1

    def _log(self, seconds: float, meaning: str) -> None:
        count = f'{self.task.completed}/{self.task.total:.0f}'
        say(f'{self.task.description}: {count}, {timedelta(seconds=round(seconds))} {meaning}')

    def extend(self, total: int, done: int) -> None:
        """Take in more work, of which some is done."""
        self.task.total, self.task.finished_time = (self.task.total or 0) + total, None
        self.task.completed += done

    def say(self, text: str) -> None:
        """Above the bar."""
        self.bar.console.out(text, highlight=False)

    def advance(self) -> None:
        self.bar.advance(self.task.id)
        if (now := time.monotonic()) - self.shown < self.wait:
            return
        if not self.bar.disable:
            self.bar.refresh()
            self.shown = now
        elif left := self.task.time_remaining:
            self._log(left, 'left')
            self.shown, self.wait = now, min(2 * self.wait, _LONGEST_WAIT)

    def close(self) -> None:
        if not self.bar.disable:
            self.bar.stop()
        elif self.wait > _FIRST_WAIT:  # a short job leaves no line
            self._log(self.task.elapsed or 0, 'in all')


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield ``items``, and show the progress."""
    with closing(Progress(description, total)) as shown:
        for item in items:
            yield item
            shown.advance()
