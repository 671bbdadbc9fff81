"""NTU RGB+D's ``.skeleton`` files, in folders or in the official zip archives."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...errors import InputError
from ...files import StrPath
from ...skeleton import get_layout
from .. import ntu
from ..formats.checks import naming
from ..formats.finding import ClipFile, find_files
from ..formats.reading import Reading
from .base import Entry, Source, check_distinct, read_entries, split_by_rules

_MISSING_LIST = re.compile(r'[^.].*missing_skeletons.*\.txt', re.IGNORECASE)


def _find(source: Path) -> tuple[list[ClipFile], list[ClipFile]]:
    """The source's clips, and the lists of missing skeletons in or beside it."""
    files = find_files(source, ('.skeleton', '.txt', '.zip'))
    clips = [file for file in files if file.suffix == '.skeleton']
    unpacked = {file.stem for file in clips}
    for archive in (file for file in files if file.suffix == '.zip' and not file.packed):
        if not unpacked or 'skeleton' in archive.stem.lower():  # as in the official names
            clips += [f for f in find_files(str(archive), ['.skeleton']) if f.stem not in unpacked]
    if not clips:
        raise InputError(f'{source}: holds no .skeleton files')
    parents = {source.absolute().parent, source.resolve().parent}
    files += [ClipFile.at(path) for parent in parents for path in parent.glob('*.[tT][xX][tT]')]
    return clips, [file for file in files if _MISSING_LIST.fullmatch(file.stem + file.suffix)]


def _listed(file: ClipFile) -> set[str]:
    with naming(file):
        text = file.read_bytes().decode(errors='replace')
    if not (names := {match[0].upper() for match in ntu.NAME.finditer(text)}):
        raise InputError(f'{file}: names no clip, so it is not a list of missing skeletons')
    return names


def ntu_source(dataset: str, sources: Sequence[StrPath], lists: Sequence[StrPath]) -> Source:
    files, missing_lists = [], list(map(ClipFile.at, lists))
    for source in sources:
        clips, beside = _find(Path(source))
        files += clips
        missing_lists += beside
    missing = {name for file in missing_lists for name in _listed(file)}

    entries, faults = [], []
    for file in files:
        name = ntu.ClipName.parse(file.stem)
        if name and 1 <= name.action <= max(ntu.NUM_CLASSES.values()):
            entries.append(Entry(str(name), name.action - 1, file))
        else:
            faults.append(
                f'{file}: the name is not like S001C002P003R001A060.skeleton, '
                'with an action from 1 to 120'
            )
    check_distinct(entries)
    members = sorted(entry for entry in entries if entry.label < ntu.NUM_CLASSES[dataset])
    kept = [entry for entry in members if entry.name not in missing]
    left_out = {
        f'not in {dataset}': len(entries) - len(members),
        "in NTU's lists of missing skeletons": len(members) - len(kept),
    }
    layout, split = get_layout('ntu25'), partial(split_by_rules, ntu.training_rules(dataset))
    return Source(
        layout, read_entries(kept, Reading(layout)), len(kept), split, None, faults, left_out
    )
