"""NTU RGB+D's clip names and benchmark splits."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, Self

NAME = re.compile(r'S(\d{3})C(\d{3})P(\d{3})R(\d{3})A(\d{3})', re.ASCII | re.IGNORECASE)
NUM_CLASSES = {'ntu60': 60, 'ntu120': 120}

_TRAINING_PERFORMERS = (
    frozenset(
        (1, 2, 4, 5, 8, 9, *range(13, 20), 25, 27, 28, 31, 34, 35, 38)  # NTU-60 has performers 1-40
    )
    | frozenset(
        (45, 46, 47, 49, 50, *range(52, 60), 70, 74, 78, *range(80, 87), 89, *range(91, 96))
    )
    | frozenset((97, 98, 100, 103))
)


class ClipName(NamedTuple):
    setup: int
    camera: int
    performer: int
    repetition: int
    action: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = NAME.fullmatch(text)
        return cls(*map(int, match.groups())) if match else None

    def __str__(self) -> str:
        return ''.join(f'{letter}{value:03d}' for letter, value in zip('SCPRA', self, strict=True))


_IS_TRAINING: dict[str, Callable[[ClipName], bool]] = {
    'xsub': lambda name: name.performer in _TRAINING_PERFORMERS,
    'xview': lambda name: name.camera != 1,
    'xset': lambda name: name.setup % 2 == 0,
}
#: Training and test clips of each protocol, without those in the lists of missing skeletons.
_PUBLISHED = {
    'ntu60': {'xsub': (40_091, 16_487), 'xview': (37_646, 18_932)},
    'ntu120': {'xsub': (63_026, 50_919), 'xset': (54_468, 59_477)},
}


def training_rules(dataset: str) -> dict[str, Callable[[str], bool]]:
    """For each of the data set's protocols, whether a clip of some name is a training clip."""

    def trains(protocol: str, text: str) -> bool:
        name = ClipName.parse(text)
        assert name
        return _IS_TRAINING[protocol](name)

    return {protocol: partial(trains, protocol) for protocol in _PUBLISHED[dataset]}


def compare_with_published(dataset: str, splits: Mapping[str, int]) -> list[str]:
    """How the splits of a nearly complete set differ from those behind published figures."""
    published = {
        f'{protocol}_{part}': count
        for protocol, counts in _PUBLISHED[dataset].items()
        for part, count in zip(('train', 'val'), counts, strict=True)
        if f'{protocol}_{part}' in splits
    }
    excess = sum(splits.values()) / sum(published.values()) - 1
    if excess < -0.1:
        return []
    notes = [
        f'{split} has {splits[split] - count:+} clips against the published {count}'
        for split, count in published.items()
        if splits[split] != count
    ]
    if excess > 0:
        notes.append("published figures leave out NTU's lists of missing skeletons; see --missing")
    return notes or ['the splits have the published sizes']
