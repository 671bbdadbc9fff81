"""The labels of a user's clips, from the folders that they are in or from a table."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...errors import InputError
from ..formats.checks import Fault, check_text, naming
from ..formats.clip_files import ClipFile
from ..formats.csv_text import Row, is_missing, read_rows, to_number

_SPLITS = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('val', 'valid', 'validation', 'dev'), 'val'),
    **dict.fromkeys(('test', 'testing'), 'test'),
}
_PEOPLE = ('subject', 'subj', 'person', 'performer', 'participant', 'actor', 'patient', 'user')
_COLUMNS = {
    'file': ('file', 'filename', 'filepath', 'path', 'clip'),
    'label': ('label', 'class', 'classname', 'action', 'activity'),
    'subject': [word + end for word in _PEOPLE for end in ('', 'id', 'no', 'number', 'name')],
    'split': ('split', 'set', 'subset'),
}


class Labelled(NamedTuple):
    file: ClipFile
    label: str
    subject: str | None = None
    split: str | None = None


def _composed(text: str) -> str:
    """macOS stores a file name's accents apart from their letters."""
    return unicodedata.normalize('NFC', text)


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
    """``CLASS/clip`` or ``SPLIT/CLASS/clip``. Files outside those folders are not labelled."""
    paths = {file: file.name.split('/') for file in files}
    while True:
        paths = {file: parts for file, parts in paths.items() if len(parts) > 1}
        tops = {parts[0] for parts in paths.values()}
        if len(tops) != 1:
            break
        paths = {file: parts[1:] for file, parts in paths.items()}  # a folder around them all
    parts_named = {_SPLITS.get(top.lower()) for top in tops}
    if 'train' not in parts_named or len(parts_named - {None}) < 2:
        return [Labelled(file, _composed(parts[0])) for file, parts in paths.items()]
    if None in parts_named:
        stray = min(top for top in tops if top.lower() not in _SPLITS)
        raise InputError(f'{files[0].source}: has folders for splits, but also {stray!r}')
    return [
        Labelled(file, _composed(parts[1]), split=_SPLITS[parts[0].lower()])
        for file, parts in paths.items()
        if len(parts) > 2
    ]


def _finder(files: Sequence[ClipFile]) -> Callable[[str], list[ClipFile]]:
    """The files that a table's cell may mean: by path or else by name, with or without a suffix."""
    exact = {_composed(file.name): file for file in files}
    by_ending: dict[str, list[ClipFile]] = defaultdict(list)
    for file in files:
        parts = _folded(file.name).split('/')
        for ending in ('/'.join(parts[i:]) for i in range(len(parts))):
            by_ending[ending].append(file)
            by_ending[os.path.splitext(ending)[0]].append(file)
    root = _folded(files[0].source.resolve().name)

    def find(cell: str) -> list[ClipFile]:
        path = _composed(cell).replace('\\', '/').removeprefix('./')
        if path in exact:
            return [exact[path]]
        path = path.casefold()
        return by_ending.get(path) or by_ending.get(f'/{path}'.rpartition(f'/{root}/')[2], [])

    return find


def _named_columns(row: Row) -> dict[str, int]:
    names = [re.sub(r'[\W_]', '', cell.lower()) for cell in row.cells]
    found = {
        key: [names.index(name) for name in known if name in names]
        for key, known in _COLUMNS.items()
    }
    return {key: columns[0] for key, columns in found.items() if columns}


def _columns(rows: list[Row], find: Callable[[str], list]) -> tuple[dict[str, int], list[Row]]:
    """Where each field is, and the rows below the header."""
    for i, row in enumerate(rows[:20]):
        if {'file', 'label'} <= set(columns := _named_columns(row)):
            return columns, rows[i + 1 :]
    if not rows or not find(rows[0].cells[0]) or max(len(row.cells) for row in rows) != 2:
        raise Fault('needs a header that names the columns file and label, and subject or split')
    return {'file': 0, 'label': 1}, rows


def label_by_table(table: ClipFile, files: Sequence[ClipFile]) -> tuple[list[Labelled], list[str]]:
    """The table's clips, and what is wrong with its other rows."""
    find = _finder(files)
    with naming(table):
        check_text(data := table.read_bytes())
        try:
            text = data.decode('utf-8-sig')
        except UnicodeDecodeError as error:
            line = data.count(b'\n', 0, error.start) + 1
            raise Fault('is not UTF-8; save it as "CSV UTF-8"', line) from error
        rows = [row for row in read_rows(text, 2, delimiters='\t;,') if any(row.cells)]
        width = len(max(rows, key=lambda row: len(_named_columns(row))).cells) if rows else 0
        columns, rows = _columns(rows, find)

    clips: dict[ClipFile, Labelled] = {}
    faults = []
    for line, cells in rows:
        row = {key: _composed(cells[i]) if i < len(cells) else '' for key, i in columns.items()}
        found, split = find(row['file']), _SPLITS.get(row.get('split', '').lower())
        if is_missing(row.get('subject', '?')):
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
    return list(clips.values()), faults
