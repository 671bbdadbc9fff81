"""The labels of a user's clips, from the folders that they are in or from a table."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...errors import InputError
from ..formats.checks import Fault, decode, naming
from ..formats.csv_text import Row, read_rows, to_number
from ..formats.finding import ClipFile
from ..formats.joint_names import words_of
from ..formats.reading import some

_SPLITS = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('val', 'valid', 'validation', 'dev'), 'val'),
    **dict.fromkeys(('test', 'testing', 'eval', 'evaluation', 'holdout'), 'test'),
}
#: How programs write a missing cell. Na and Nan are names.
_NO_SUBJECT = ('-', 'NA', 'N/A', 'n/a', '#N/A', 'NaN', 'nan', 'null', 'NULL', 'None')
#: Columns that label a part of a file.
_SPANS = re.compile('(start|end|begin|stop|onset|offset)(frame|time|s|sec)?|frame')
_PEOPLE = ('subject', 'subj', 'person', 'performer', 'participant', 'actor', 'patient', 'user')
_COLUMNS = {
    'file': ('file', 'filename', 'filepath', 'path', 'clip'),
    'label': ('label', 'class', 'classname', 'action', 'activity'),
    'subject': [word + end for word in _PEOPLE for end in ('', 'id', 'no', 'number', 'name')],
    'split': ('split', 'set', 'subset', 'partition', 'fold', 'phase', 'traintest', 'datasplit'),
}


class Labelled(NamedTuple):
    file: ClipFile
    label: str
    subject: str | None = None
    split: str | None = None


def _composed(text: str) -> str:
    """macOS stores a file name's accents apart from their letters."""
    return unicodedata.normalize('NFC', text)


def _split_named(text: str) -> str | None:
    """Such as ``Train``, ``test_set`` and ``xsub_val``."""
    words = words_of(re.sub('(?i)(?<=[a-z]{3})(set|data)$', r'_\1', text))
    named = {_SPLITS[word] for word in words if word in _SPLITS}
    return named.pop() if len(named) == 1 else None


def _folder_splits(files: Sequence[ClipFile]) -> dict[ClipFile, tuple[list[str], str | None]]:
    """Each file's path without the folder of its split, at any depth, and that split."""
    paths = {file: file.name.split('/') for file in files}
    for depth in range(max(map(len, paths.values()), default=0)):
        inside = {file: parts for file, parts in paths.items() if len(parts) > depth + 1}
        splits = {name: _split_named(name) for name in {parts[depth] for parts in inside.values()}}
        if len(set(splits.values()) - {None}) > 1:
            if strays := [name for name, split in splits.items() if split is None]:
                raise InputError(
                    f'{files[0].source}: has folders for splits, but also {min(strays)!r}'
                )
            return {f: ([*p[:depth], *p[depth + 1 :]], splits[p[depth]]) for f, p in inside.items()}
    return {file: (parts, None) for file, parts in paths.items()}


def _folded(text: str) -> str:
    return _composed(text).casefold()


def plain_spelling(text: str) -> str:
    """The same for ``Sit down`` and ``sit  down.``, and for ``01``, ``1.0`` and ``1e+00``."""
    text = ' '.join(unicodedata.normalize('NFKC', text).casefold().split()).removesuffix('.')
    number = None if '_' in text else to_number(text)  # Python reads 1_1 as 11
    if number is not None and number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    return re.sub(r'(?<![0-9.,])0+(?=[0-9])|(?<=[0-9])[.,]0+$', '', text)


def label_by_folder(files: Sequence[ClipFile]) -> list[Labelled]:
    """``CLASS/clip``, with perhaps a split above or below. Other files are not labelled."""
    found = _folder_splits(files)
    paths = {file: parts for file, (parts, _) in found.items()}
    while True:
        paths = {file: parts for file, parts in paths.items() if len(parts) > 1}
        if len({parts[0] for parts in paths.values()}) != 1:
            return [
                Labelled(f, _composed(parts[0]), split=found[f][1]) for f, parts in paths.items()
            ]
        paths = {file: parts[1:] for file, parts in paths.items()}  # a folder around them all


def _finder(files: Sequence[ClipFile]) -> Callable[[str], list[ClipFile]]:
    """The files that a table's cell may mean: by path or else by name, with or without a suffix."""
    exact = {_composed(file.name): file for file in files}
    by_ending: dict[str, list[ClipFile]] = defaultdict(list)
    for file in files:
        names = [file.name, os.path.dirname(file.name)] if file.whole_folder else [file.name]
        paths = [_folded(name).split('/') for name in names]
        endings = {'/'.join(parts[i:]) for parts in paths for i in range(len(parts))}
        for ending in endings | {os.path.splitext(x)[0] for x in endings if not file.frames}:
            by_ending[ending].append(file)
    root = _folded(files[0].source.resolve().name)

    def find(cell: str) -> list[ClipFile]:
        path = _composed(cell).replace('\\', '/').removeprefix('./')
        if path in exact:
            return [exact[path]]
        path = path.casefold()
        # A table may name the video that a clip's frames came from.
        frames = [file for file in by_ending.get(os.path.splitext(path)[0], ()) if file.frames]
        return by_ending.get(path) or by_ending.get(f'/{path}'.rpartition(f'/{root}/')[2], frames)

    return find


def _named_columns(row: Row) -> dict[str, int]:
    names = [re.sub(r'[\W_]', '', cell.lower()) for cell in row.cells]
    found = {
        key: [names.index(name) for name in known if name in names]
        for key, known in _COLUMNS.items()
    }
    return {key: columns[0] for key, columns in found.items() if columns}


def _other_columns(header: Row, rows: list[Row], columns: dict[str, int], notes: list[str]) -> None:
    """Use, note or refuse each column that its name did not place."""
    spare = []
    for i, name in enumerate(header.cells):
        cells = [row.cells[i] for row in rows if i < len(row.cells) and row.cells[i]]
        if i in columns.values() or not cells:
            continue
        plain = re.sub(r'[\W_]', '', name.lower())
        if _SPANS.fullmatch(plain):
            cause = f'has the column {name!r}, but a label is for a whole file; cut the clips first'
            raise Fault(cause, header.line)
        if 'split' not in columns and all(map(_split_named, cells)):
            columns['split'] = i
        elif 'split' not in columns and re.search('train|test|split|fold$', plain):
            cause = f'{name!r} may be a split; call it split, with the values train, val and test'
            raise Fault(cause, header.line)
        else:
            spare.append(name)
    notes += [f"ignored the table's columns {some(spare)}"] if spare else []


def _columns(
    rows: list[Row], find: Callable[[str], list], notes: list[str]
) -> tuple[dict[str, int], list[Row]]:
    """Where each field is, and the rows below the header."""
    for i, row in enumerate(rows[:20]):
        if {'file', 'label'} <= set(columns := _named_columns(row)):
            _other_columns(row, rows[i + 1 :], columns, notes)
            notes += [f"ignored {i} line(s) above the table's header"] if i else []
            return columns, rows[i + 1 :]
    if not rows or not find(rows[0].cells[0]) or max(len(row.cells) for row in rows) != 2:
        raise Fault('needs a header that names the columns file and label, and subject or split')
    return {'file': 0, 'label': 1}, rows


def label_by_table(
    table: ClipFile, files: Sequence[ClipFile], notes: list[str]
) -> tuple[list[Labelled], list[str]]:
    """The table's clips, and what is wrong with its other rows."""
    find = _finder(files)
    with naming(table):
        rows = read_rows(decode(table.read_bytes()))
        width = len(max(rows, key=lambda row: len(_named_columns(row))).cells) if rows else 0
        columns, rows = _columns(rows, find, notes)

    clips: dict[ClipFile, Labelled] = {}
    faults = []
    for line, cells in rows:
        row = {key: _composed(cells[i]) if i < len(cells) else '' for key, i in columns.items()}
        found, split = find(row['file']), _split_named(row.get('split', ''))
        if row.get('subject') in _NO_SUBJECT:
            row['subject'] = ''
        if empty := [key for key, cell in row.items() if not cell]:
            cause = f'has no {empty[0]}'
        elif any(cells[max(width, 2) :]):
            cause = 'has more cells than the header; put quotes around a label with a delimiter'
        elif len(found) != 1:
            cause = f'{row["file"]!r} is the name of {len(found) or "no"} clip files'
        elif 'split' in row and not split:
            cause = f'split is {row["split"]!r}; it must be train, val or test'
        else:
            subject = plain_spelling(row['subject']) if 'subject' in row else None
            clip = Labelled(found[0], row['label'], subject, split)
            if clips.setdefault(found[0], clip) != clip:
                raise InputError(f'{table}, line {line}: {row["file"]!r} is also in an earlier row')
            continue
        faults.append(f'{table}, line {line}: {cause}')
    if 'split' in columns:
        return list(clips.values()), faults
    folders = _folder_splits(list(clips))
    return [
        clip._replace(split=folders.get(file, ([], None))[1]) for file, clip in clips.items()
    ], faults
