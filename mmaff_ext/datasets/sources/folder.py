"""A user's own clips."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from ...errors import InputError
from ...files import StrPath
from ...skeleton import LayoutSpec, get_layout
from ...skeleton.builtin import DECLARATIONS
from ..formats.checks import Fault, naming
from ..formats.clip_files import CLIP_SUFFIXES, layout_in, read_bodies
from ..formats.finding import ClipFile, about_ignored, find_clips, find_files, natural_order
from ..formats.json_file import parse_json
from ..formats.reading import Reading, some
from .base import Entry, Source, Splits, read_entries
from .labels import Labelled, label_by_folder, label_by_table, plain_spelling
from .random_split import choose_test_clips
from .stgcn import is_stgcn, stgcn_source

#: The first clips, which settle the layout.
_SAMPLE = 8


def _given_or_found(given: StrPath | None, name: str, files: list[ClipFile]) -> ClipFile | None:
    """The file that an option names, or else the one called ``name`` at the top of the source."""
    if given is not None:
        return ClipFile.at(given)
    # Zipping a folder puts that folder around all files.
    top = os.path.commonpath([os.path.dirname(file.name).lstrip('/') for file in files] or [''])
    wanted = Path(top.lower(), name).as_posix()
    return next((file for file in files if file.name.lower() == wanted), None)


def _is_same(file: ClipFile, other: ClipFile | None) -> bool:
    if other is None or file.stem != other.stem:
        return False
    return os.path.realpath(str(file)) == os.path.realpath(str(other))


def _read_declaration(file: ClipFile) -> LayoutSpec:
    with naming(file):
        spec = parse_json(file.read_bytes())
        try:
            get_layout(spec)
        except InputError as error:
            raise Fault(str(error)) from error
    return spec


def _layout_of(clips: Sequence[Labelled], reading: Reading, source: Path) -> LayoutSpec:
    cause = 'its first clips have no body'
    for clip in clips[:_SAMPLE]:
        try:
            if layout := layout_in(clip.file, reading):
                return layout
        except Fault as fault:
            cause = str(fault)
    raise InputError(
        f'{source}: has no layout.json, so give --layout: a JSON file of joints and parents, '
        f'or one of {", ".join(DECLARATIONS)} ({cause})'
    )


def _fit_channels(reading: Reading, clips: Sequence[Labelled]) -> Reading:
    """With the first clips' channels, unless the layout states its own."""
    doubt = None
    for clip in [] if reading.own_channels else clips[:_SAMPLE]:
        try:
            if read_bodies(clip.file, reading, None, []).size:
                return replace(reading, own_channels=True)
        except Fault as fault:
            if fault.channels and reading.layout:
                layout = reading.layout.with_channels(fault.channels)
                return replace(reading, layout=layout, own_channels=True)
            doubt = fault if 'z or a confidence' in str(fault) else doubt
    if doubt:  # once, and not for every file
        raise doubt
    return reading


def _shared_subjects(clips: Sequence[Labelled]) -> list[str]:
    trained = {clip.subject for clip in clips if clip.split == 'train'}
    shared = sorted(
        {clip.subject for clip in clips if clip.split not in (None, 'train') and clip.subject}
        & trained
    )
    text = f'{len(shared)} subject(s) are both trained and tested on, which flatters the accuracy'
    return [f'{text}: {some(shared)}'] if shared else []


def _class_names(clips: Sequence[Labelled], source: Path, notes: list[str]) -> list[str]:
    names = sorted({clip.label for clip in clips}, key=natural_order)
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(plain_spelling(name), name)) != name:
            raise InputError(f'{source}: are {other!r} and {name!r} one class? Rename one of them')
    if len(names) < 2:
        cause = 'needs clips of at least two classes, as a folder for each class or with a --table'
        raise InputError('\n'.join([f'{source}: {cause} of file and label', *notes]))
    return names


def _split(
    clips: Mapping[str, Labelled], share: float, seed: int, digests: Mapping[str, bytes]
) -> Splits:
    """The splits that are given, or else new ones that part no subject, or no equal clips."""
    parts = {name: clips[name].split or 'train' for name in digests}
    if set(parts.values()) == {'train'}:
        labels = {name: clips[name].label for name in digests}
        groups = {name: clips[name].subject or digest for name, digest in digests.items()}
        parts |= dict.fromkeys(choose_test_clips(labels, groups, share, seed), 'test')
    elif 'test' not in parts.values():
        parts = {name: 'test' if part == 'val' else part for name, part in parts.items()}
    splits = {
        part: [name for name in parts if parts[name] == part] for part in ('train', 'val', 'test')
    }
    if len(splits['train']) < 2 or not splits['test']:
        raise InputError(
            f'{next(iter(clips.values())).file.source}: has {len(splits["train"])} clips to train '
            f'on and {len(splits["test"])} to test on; each class needs different clips for both, '
            'from different subjects where those are given'
        )
    return {part: names for part, names in splits.items() if names}


def folder_source(
    source: Path,
    layout: LayoutSpec | StrPath | None,
    table: StrPath | None,
    bodies: int | None,
    test_share: float,
    seed: int,
    options: Mapping[str, Any],
) -> Source:
    """``options`` are those of :meth:`Reading.of`."""
    files = find_files(source)
    table_file = _given_or_found(table, 'labels.csv', files)
    layout_file = None
    if isinstance(layout, os.PathLike | None) or str(layout).lower().endswith('.json'):
        layout_file = _given_or_found(layout, 'layout.json', files)  # type: ignore[arg-type]
    spec: LayoutSpec | None = _read_declaration(layout_file) if layout_file else layout  # type: ignore[assignment]
    reading = Reading.of(spec, **options)
    files = [f for f in files if not _is_same(f, table_file) and not _is_same(f, layout_file)]
    if not table_file and is_stgcn(files):
        return stgcn_source(files, reading, bodies)
    files, others = find_clips(files, CLIP_SUFFIXES)
    notes = about_ignored(others)
    if not files:
        raise InputError(
            '\n'.join([f'{source}: holds no clip files ({", ".join(CLIP_SUFFIXES)})', *notes])
        )

    if table_file:
        clips, faults = label_by_table(table_file, files, notes)
        if faults and not clips:
            raise InputError('\n'.join(faults))
    else:
        clips, faults = label_by_folder(files), []
        folders = {os.path.dirname(file.name) for file in others} - {''}
        having = {str(folder) for file in files for folder in PurePosixPath(file.name).parents}
        if empty := sorted(folders - having):
            notes.append(f'these folders have no clip, and are no classes: {some(empty)}')
    clips.sort(key=lambda clip: clip.file.name)
    names = _class_names(clips, source, notes)
    labels = {name: label for label, name in enumerate(names)}
    entries = [Entry(clip.file.name, labels[clip.label], clip.file) for clip in clips]
    if reading.layout is None:
        found = _layout_of(clips, reading, source)
        reading = replace(
            reading,
            layout=get_layout(found),
            own_channels=':' in found or not isinstance(found, str),
        )
        if not isinstance(found, str):
            notes.append('the bones join near joints; to set them, give --layout a JSON file')
    reading = _fit_channels(reading, clips)
    assert reading.layout is not None
    reason = 'not in the table' if table_file else 'in no class folder'
    if unlabelled := sorted({file.name for file in files} - {entry.name for entry in entries}):
        notes.append(f'{reason}: {some(unlabelled)}')
    if all(clip.split in (None, 'train') and not clip.subject for clip in clips):
        notes.append('no subjects were given, so one person may be in both splits')
    return Source(
        reading.layout,
        read_entries(entries, reading, bodies),
        len(entries),
        partial(_split, {clip.file.name: clip for clip in clips}, test_share, seed),
        names,
        faults,
        {reason: len(unlabelled)},
        notes,
        _shared_subjects(clips),
    )
