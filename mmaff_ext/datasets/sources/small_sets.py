"""UTD-MHAD and Northwestern-UCLA, whose file names give each clip's label and split."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ...errors import InputError
from ...files import StrPath
from ...skeleton import get_layout
from ..formats.finding import find_files
from ..formats.reading import Reading
from .base import Entry, Source, check_distinct, read_entries, split_by_rules


@dataclass(frozen=True)
class SmallSet:
    """A data set of files named like ``example``, whose first number is the action.

    Args:
        actions: The action of each label.
        trains: Whether a clip with these numbers in its name is in the official training split.
    """

    example: str
    layout: str
    actions: Sequence[int]
    protocol: str
    trains: Callable[..., bool]


SMALL_SETS = {
    'utd_mhad': SmallSet(
        'a1_s1_t1_skeleton.mat',
        'utd20',
        range(1, 28),
        'xsub',
        lambda action, subject, trial: subject % 2 == 1,
    ),
    'nw_ucla': SmallSet(
        'a01_s01_e00_v01.json',
        'kinect20',
        (1, 2, 3, 4, 5, 6, 8, 9, 11, 12),
        'xview',
        lambda action, subject, environment, view: view != 3,
    ),
}


def _numbers(name: str) -> list[int]:
    return list(map(int, re.findall('[0-9]+', name)))


def small_set_source(dataset: SmallSet, source: StrPath) -> Source:
    stem, suffix = dataset.example.split('.')
    pattern = re.compile(re.sub('[0-9]+', '[0-9]{1,3}', stem))
    entries, faults = [], []
    for file in find_files(source, [f'.{suffix}']):
        name = file.stem.lower()
        if pattern.fullmatch(name) and (action := _numbers(name)[0]) in dataset.actions:
            entries.append(Entry(name, dataset.actions.index(action), file))
        elif not name.endswith(('_depth', '_inertial')):  # UTD-MHAD's other sensors
            faults.append(f'{file}: the name is not like {dataset.example}, with a known action')
    if not entries:
        raise InputError(f'{source}: holds no files like {dataset.example}')
    check_distinct(entries)
    entries.sort()
    layout = get_layout(dataset.layout)
    rules = {dataset.protocol: lambda name: dataset.trains(*_numbers(name))}
    clips = read_entries(entries, Reading(layout))
    return Source(layout, clips, len(entries), partial(split_by_rules, rules), faults=faults)
