"""A benchmark's figures, and the table that shows them."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any

import torch

OURS = 'mmaff_ext'


@dataclass(frozen=True)
class Row:
    """Samples of one quantity for each contender. The first contender is the baseline."""

    work: str
    unit: str
    samples: Mapping[str, list[float]]

    def ratio(self, name: str = OURS) -> float | None:
        """That contender's median over the baseline's."""
        baseline = next(iter(self.samples))
        if name == baseline or name not in self.samples:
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
    yield f'| Work | Unit | {OURS} | Baseline | Ratio | Others |'
    yield '| --- ' * 6 + '|'
    for row in rows:
        rivals = [f'{name} {_cell(s)}' for name, s in row.samples.items() if name != OURS] or ['']
        ratio = f'{ratio:.2f}' if (ratio := row.ratio()) else ''
        cells = (
            row.work,
            row.unit,
            _cell(row.samples[OURS]),
            rivals[0],
            ratio,
            ', '.join(rivals[1:]),
        )
        yield f'| {" | ".join(cells)} |'


def take_turns(calls: Mapping[str, Callable[[], object]], turns: int) -> dict[str, list[float]]:
    """Seconds for each call, made in rotation after one round to warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(1 + turns):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: samples[1:] for name, samples in seconds.items()}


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
