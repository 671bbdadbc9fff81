"""A benchmark's figures, and the table that shows them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from timeit import repeat
from typing import Any

import torch

OURS = 'mmaff_ext'


@dataclass(frozen=True)
class Row:
    """Samples of one quantity for each contender. The first, unless ours, is the baseline."""

    work: str
    unit: str
    samples: Mapping[str, list[float]]

    def ratio(self, name: str = OURS) -> float | None:
        """That contender's median over the baseline's."""
        baseline = next(iter(self.samples))
        if baseline in (name, OURS):
            return None
        return median(self.samples[name]) / median(self.samples[baseline])

    def to_json(self) -> dict[str, Any]:
        contenders = {
            name: {'median': median(samples), 'ratio': self.ratio(name), 'samples': samples}
            for name, samples in self.samples.items()
        }
        return {'work': self.work, 'unit': self.unit, 'contenders': contenders}


def _number(x: float) -> str:
    return f'{x:,.0f}' if x >= 100 else f'{x:.3g}'


def _cell(samples: list[float]) -> str:
    spread = f' ({_number(min(samples))}-{_number(max(samples))})' if len(samples) > 1 else ''
    return _number(median(samples)) + spread


def table_lines(rows: Iterable[Row]) -> Iterable[str]:
    """A Markdown table of medians and ranges, a line at a time as the rows arrive."""
    yield f'| Work | Unit | {OURS} | Ratio | Beside |'
    yield '| --- ' * 5 + '|'
    for row in rows:
        ratios = {name: f'{r:.2f}' for name in row.samples if (r := row.ratio(name))}
        others = '; '.join(
            f'{name}: {_cell(samples)}' + (f', ratio {ratios[name]}' if name in ratios else '')
            for name, samples in row.samples.items()
            if name != OURS
        )
        cells = row.work, row.unit, _cell(row.samples[OURS]), ratios.get(OURS, ''), others
        yield f'| {" | ".join(cells)} |'


def take_turns(
    calls: Mapping[str, Callable[[], object]], turns: int, *, runs: int = 1, warm_up: int = 1
) -> dict[str, list[float]]:
    """Seconds for each call, made in rotation, ``runs`` times a turn.

    Untimed runs come before the first turn, and before every turn of several runs.
    """
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(turns):
        untimed = warm_up if turn == 0 or runs > 1 else 0
        for name, call in calls.items():
            seconds[name] += repeat(call, 'gc.enable()', number=1, repeat=untimed + runs)[untimed:]
    return seconds


def rates(amount: float, seconds: Mapping[str, list[float]]) -> dict[str, list[float]]:
    return {name: [amount / s for s in samples] for name, samples in seconds.items()}


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
