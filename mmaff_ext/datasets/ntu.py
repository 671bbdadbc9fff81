"""NTU RGB+D's clip names and benchmark splits."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

NAME = re.compile(r'S(\d{3})C(\d{3})P(\d{3})R(\d{3})A(\d{3})', re.ASCII | re.IGNORECASE)
NUM_CLASSES = {'ntu60': 60, 'ntu120': 120}
MISSING_LISTS = (
    'NTU_RGBD_samples_with_missing_skeletons.txt',
    'NTU_RGBD120_samples_with_missing_skeletons.txt',
)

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
    def parse(cls, text: str) -> 'ClipName | None':
        match = NAME.fullmatch(text)
        return cls(*map(int, match.groups())) if match else None

    def __str__(self) -> str:
        return ''.join(f'{letter}{value:03d}' for letter, value in zip('SCPRA', self, strict=True))


_IS_TRAINING: dict[str, Callable[[ClipName], bool]] = {
    'xsub': lambda name: name.performer in _TRAINING_PERFORMERS,
    'xview': lambda name: name.camera != 1,
    'xset': lambda name: name.setup % 2 == 0,
}
_PROTOCOLS = {'ntu60': ('xsub', 'xview'), 'ntu120': ('xsub', 'xset')}


def make_splits(dataset: str, names: Iterable[ClipName]) -> dict[str, list[str]]:
    """The ``split`` entry of an annotation file: ``xsub_train``, ``xsub_val`` and so on."""
    protocols = _PROTOCOLS[dataset]
    splits: dict[str, list[str]] = {
        f'{p}_{part}': [] for p in protocols for part in ('train', 'val')
    }
    for name in names:
        for protocol in protocols:
            part = 'train' if _IS_TRAINING[protocol](name) else 'val'
            splits[f'{protocol}_{part}'].append(str(name))
    return splits
