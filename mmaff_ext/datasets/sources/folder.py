"""A user's own clips."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ...errors import InputError
from ...files import StrPath
from ...skeleton import Layout, LayoutSpec, get_layout
from ...skeleton.builtin import DECLARATIONS
from ..formats.checks import Fault, naming
from ..formats.clip_files import ClipFile, find_files, natural_order, read_bodies
from ..formats.json_file import parse_json
from .base import Entry, Source, Splits, read_entries
from .labels import Labelled, label_by_folder, label_by_table, plain_spelling
from .random_split import choose_test_clips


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


def _fit_channels(spec: LayoutSpec, clips: Sequence[Labelled]) -> Layout:
    """The layout, with the first clips' channels unless it states its own."""
    layout = get_layout(spec)
    if (':' if isinstance(spec, str) else 'channels') not in spec:
        for clip in clips[:8]:
            try:
                if read_bodies(clip.file, layout).size:
                    break
            except Fault as fault:
                if fault.channels:
                    return layout.with_channels(fault.channels)
    return layout


def _class_names(clips: Sequence[Labelled], source: Path) -> list[str]:
    names = sorted({clip.label for clip in clips}, key=natural_order)
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(plain_spelling(name), name)) != name:
            raise InputError(f'{source}: are {other!r} and {name!r} one class? Rename one of them')
    if len(names) < 2:
        raise InputError(
            f'{source}: needs clips of at least two classes, as a folder for each class '
            'or with a --table of file and label'
        )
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
) -> Source:
    files = find_files(source)
    table_file = _given_or_found(table, 'labels.csv', files)
    layout_file = None
    if isinstance(layout, os.PathLike | None) or str(layout).lower().endswith('.json'):
        layout_file = _given_or_found(layout, 'layout.json', files)  # type: ignore[arg-type]
        if layout_file is None:
            raise InputError(
                f'{source}: has no layout.json, so give --layout: a JSON file of joints and '
                f'parents, or one of {", ".join(DECLARATIONS)}'
            )
    spec: LayoutSpec = _read_declaration(layout_file) if layout_file else layout  # type: ignore[assignment]
    files = [f for f in files if not _is_same(f, table_file) and not _is_same(f, layout_file)]
    if not files:
        raise InputError(f'{source}: holds no clip files (.npy, .npz, .csv or .json)')

    if table_file:
        clips, faults = label_by_table(table_file, files)
        if faults and not clips:
            raise InputError('\n'.join(faults))
    else:
        clips, faults = label_by_folder(files), []
    clips.sort(key=lambda clip: clip.file.name)
    names = _class_names(clips, source)
    labels = {name: label for label, name in enumerate(names)}
    entries = [Entry(clip.file.name, labels[clip.label], clip.file) for clip in clips]
    fitted = _fit_channels(spec, clips)
    by_clip = all(clip.split in (None, 'train') and not clip.subject for clip in clips)
    return Source(
        fitted,
        read_entries(entries, fitted, bodies),
        len(entries),
        partial(_split, {clip.file.name: clip for clip in clips}, test_share, seed),
        names,
        faults,
        {'not in the table' if table_file else 'in no class folder': len(files) - len(clips)},
        ['no subjects were given, so one person may be in both splits'] if by_clip else [],
    )
