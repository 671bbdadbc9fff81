"""Clips as delimited text: a row for each frame, for each body in it, or for each joint."""

from contextlib import suppress
from itertools import takewhile

import numpy as np

from . import frame_order
from .checks import MAX_FRAMES, MAX_VALUES, Fault, check_limit, decode
from .csv_columns import Columns, by_name, by_values, names_from_spec, role
from .csv_long import gather_joints, with_joint_column
from .csv_text import Table, find_delimiter, is_missing, split_line, to_number
from .reading import Detections, Reading, some

_MAX_TITLE_LINES = 100
_MAX_HEADER_LINES = 4
_SUMMARIES = {'mean', 'average', 'avg', 'median', 'std', 'sd', 'min', 'max', 'sum', 'total'}


def _kind(cells: list[str], width: int) -> str:
    """Whether a row at the top is a 'title', a 'header' or 'data'."""
    with suppress(ValueError):  # the usual case, quickly
        if len(cells) == width and sum(map(float, cells)) % 1 > 0:
            return 'data'
    filled = [cell for cell in cells if not is_missing(cell)]
    texts = sum(to_number(cell) is None for cell in filled)
    if len(filled) >= 8:
        for first in (0, 1):  # the column numbers that pandas and others write
            numbers = filled[texts:]
            if texts <= 2 and numbers == [str(first + i) for i in range(len(numbers))]:
                return 'header'
    if texts > len(filled) / 2 and texts >= max(width / 5, 2) and len(cells) >= width * 0.7:
        return 'header'
    enough = len(filled) - texts >= max(2, texts - (width < 9)) and len(cells) >= min(width, 8)
    return 'data' if enough else 'title'


def _header(
    rows: list[list[str]], is_spaced: bool = False
) -> tuple[tuple[str, ...], list[str] | None]:
    """The columns' names, with their lines joined, and DeepLabCut's individuals."""
    rows = [cells[1:] if cells[0] == '#' and is_spaced else cells for cells in rows]  # numpy's
    width = max(map(len, rows))
    *upper, last = ([*cells, *[''] * (width - len(cells))] for cells in rows[-_MAX_HEADER_LINES:])
    individuals = next((cells for cells in upper if cells[0] == 'individuals'), None)
    # A line that says the same of every column, such as a unit, names none.
    lines = [c for c in (*upper, last) if len(set(c[width // 4 :])) > 1 and c is not individuals]
    for cells in lines[:-1]:  # a merged cell stands above several columns
        for column in range(1, width):
            if not cells[column] and lines[-1][column] and role(lines[-1][column]) is None:
                cells[column] = cells[column - 1] if role(cells[column - 1]) is None else ''
    names = [' '.join(filter(None, column)) for column in zip(*lines or [last], strict=True)]
    if last[0] == 'coords':
        names[0] = 'frame'
    return tuple(names), individuals


def _split_top(lines: list[str], delimiter: str, notes: list[str]) -> tuple[list[list[str]], int]:
    """The header's lines, and the place of the first row of data."""
    width = max(
        len(split_line(line, delimiter))
        for line in (*lines[-3:], lines[len(lines) // 2], *lines[:6][-2:])
    )
    rows = (split_line(line, delimiter) for line in lines[:_MAX_TITLE_LINES])
    top = list(takewhile(lambda cells: _kind(cells, width) != 'data', rows))
    headers = [i for i, cells in enumerate(top) if _kind(cells, width) == 'header']
    start = headers[-1] + 1 if headers else len(top)
    if not headers:  # what is left of a title's rows is as wide as the data: frames with no body
        start -= len(
            list(takewhile(lambda c: len(c) >= width and all(map(is_missing, c[2:])), top[::-1]))
        )
    if titles := sum(any(cells) for cells in top[:start]) - len(headers[-_MAX_HEADER_LINES:]):
        notes.append(f'ignored {titles} line(s) above the table')
    if headers and lines[headers[-1]] in lines[start:]:
        raise Fault('repeats its header; save one recording in a file')
    return [top[i] for i in headers], start


def _fit_header(names: tuple[str, ...], table: Table) -> tuple[str, ...]:
    width = table.numbers.shape[1]
    if any(names[width:]):
        raise Fault(f'is cut or damaged: the rows have {width} cells, and the header {len(names)}')
    if not np.isnan(table.numbers[:, len(names) :]).all():
        raise Fault('the header has fewer names than the rows have cells')
    return (*names, *[''] * width)[:width]


def _frame_rows(table: Table, columns: Columns, notes: list[str]) -> np.ndarray:
    """The rows that are neither empty nor a summary, such as a last one with the means."""
    numbers, flat = table.numbers, np.ravel(columns.values)
    kept = np.ones(len(numbers), bool)
    if np.isnan(numbers[:, flat[-1]]).any():
        kept = ~np.isnan(numbers[:, flat]).all(axis=1)
        if len(columns.values) == 1:  # a line without a joint's number is a place in the turn
            kept |= 'joint' not in columns.roles and not columns.spare and not columns.roles
    strays = np.zeros(len(numbers), bool)
    for column in {0, *(columns.roles.get(key, 0) for key in ('frame', 'time'))}:
        if not np.isfinite(numbers[:, column]).all():
            cells = [cell.lower().rstrip(':.') for cell in table.cells(column)]
            strays |= [cell in _SUMMARIES for cell in cells]
            counted = np.array([any(map(str.isdigit, cell)) for cell in cells])
            if (
                column not in flat
                and counted[kept].mean() > 0.5
                and column != columns.roles.get('person')
            ):
                after = np.flatnonzero(counted)[-1] + 1
                strays[after:] |= [
                    bool(cell) or kept[after:].sum() == 1 for cell in cells[after:]
                ] or False
    if (strays := strays & kept).any():
        notes.append(f'ignored {strays.sum()} row(s) that are no frames, such as a summary')
    return np.flatnonzero(kept & ~strays)


def _people(table: Table, columns: Columns, rows: np.ndarray) -> list[str] | None:
    if 'person' not in columns.roles:
        return None
    cells = table.cells(columns.roles['person'])
    people = [
        '' if cells[row] in ('-1', 'nan', 'NaN') else cells[row].removesuffix('.0') for row in rows
    ]
    return (
        None if len(set(people)) == len(people) > 2 or not any(people) else people
    )  # it counts rows


def _frames(table: Table, columns: Columns, rows: np.ndarray, found: Detections) -> np.ndarray:
    column = columns.roles.get('frame', columns.roles.get('time'))
    if column is not None:
        numbers = table.ranks(column, rows)
        if (
            'frame' in columns.roles and np.isinf(table.numbers[rows, column]).all()
        ):  # images' names
            named = frame_order.numbers_in(np.array(table.cells(column))[rows].tolist())
            numbers = numbers if named is None else named
        number = frame_order.by_number if 'frame' in columns.roles else frame_order.by_time
        return number(numbers, found.people, found.joints, found.notes)
    if len(set(found.people or ())) <= 1:
        return rows if len(columns.values) > 1 else np.arange(len(rows))
    if frame_order.in_blocks(found.people or ()):
        raise Fault(
            'has a column of body IDs, but none of frames or times; name one with --columns'
        )
    return frame_order.by_time(np.zeros(len(rows)), found.people, found.joints, found.notes)


def _mark_damage(table: Table, columns: Columns, rows: np.ndarray, found: Detections) -> None:
    width, flat = table.numbers.shape[1], np.ravel(columns.values)
    needed = flat.max() + 1
    cut = (table.widths[rows] < needed) | (table.widths[rows] > width)
    bad = cut | np.isinf(found.joints).any(axis=(1, 2))
    found.joints[bad] = np.inf
    for i in np.flatnonzero(bad)[:1].tolist():
        cells = split_line(table.lines[rows[i]], table.delimiter)
        found.damage[i] = f'is cut or damaged: the row has {len(cells)} cells, not {width}'
        if not cut[i]:
            column = next(c for c in flat.tolist() if np.isinf(table.numbers[rows[i], c]))
            found.damage[i] = f'column {column + 1} has {cells[column]!r:.40}, not a plain number'


def _part_individuals(found: Detections, owners: list[str]) -> None:
    """DeepLabCut's animals stand side by side. Its ``single`` holds the scene's fixed points."""
    animals = [name for name in dict.fromkeys(owners) if name != 'single'] or ['single']
    places = [[i for i, owner in enumerate(owners) if owner == name] for name in animals]
    assert found.names is not None and found.lines is not None
    if len({tuple(found.names[i] for i in own) for own in places}) > 1:
        raise Fault('its individuals have different body parts')
    if spare := [name for i, name in enumerate(found.names) if owners[i] not in animals]:
        found.notes.append(f'ignored the points {some(spare)}')
    found.names = [found.names[i] for i in places[0]]
    found.joints = found.joints[:, np.array(places)].reshape(
        -1, len(places[0]), found.joints.shape[2]
    )
    found.people = animals * len(found.frames)
    found.frames, found.lines = (
        found.frames.repeat(len(animals)),
        np.repeat(found.lines, len(animals)),
    )


def _read_table(lines: list[str], numbers: np.ndarray, reading: Reading) -> Detections:
    notes: list[str] = []
    delimiter = find_delimiter(lines)
    check_limit(len(lines) * (lines[-1].count(delimiter) + 1), MAX_VALUES, 'cells')
    header, start = _split_top(lines, delimiter, notes)
    if start == len(lines) or (start == _MAX_TITLE_LINES and not header):
        if header and by_name(_header(header)[0], ()):
            return Detections.empty()
        raise Fault('has no row of numbers', 1)
    table = Table(lines[start:], numbers[start:], delimiter)
    names, individuals = _header(header, delimiter == ' ') if header else (None, None)
    try:
        if reading.columns:
            filled = np.flatnonzero(~np.isnan(table.numbers).all(axis=0))
            width = table.numbers.shape[1] - int(filled[-1] == table.numbers.shape[1] - 2)
            names = names_from_spec(reading.columns, width)
        names = names and _fit_header(names, table)
        columns = by_name(names, reading.drop) if names else None
        if columns is None and reading.layout is None:
            raise Fault('does not name its joints; give --layout')
        columns = columns or by_values(names, table.numbers, reading.layout)  # type: ignore[arg-type]
    except Fault as fault:
        raise Fault(str(fault), int(numbers[start - bool(header)])) from fault
    if not len(rows := _frame_rows(table, columns, notes)):
        return Detections.empty()
    if len(columns.values) == 1:
        if len(rows) > 1 and table.widths[rows[-1]] < table.numbers.shape[1] and columns.roles:
            rows = rows[:-1]
            notes.append('dropped the last line, which is cut')
        columns = with_joint_column(table, columns, rows, reading.layout)
    notes += [f'ignored the columns {some(list(columns.spare.values()))}'] * bool(columns.spare)
    table.check_decimal_marks(np.ravel(columns.values).tolist())
    joints = table.numbers.take(columns.values, axis=1)
    found = Detections(
        rows, joints if len(rows) == len(joints) else joints[rows], None, columns.channels
    )
    found.notes, found.used = notes, {'columns', *columns.dropped}
    _mark_damage(table, columns, rows, found)
    if (columns.channels or '').endswith('c') and (blank := np.isnan(found.joints[..., -1])).any():
        # SLEAP gives no score to a joint that was placed by hand.
        found.joints[..., -1][blank := blank & ~np.isnan(found.joints[..., 0])] = 1
        found.notes += ['joints with no confidence count as sure'] * bool(blank.any())
    if len(columns.values) == 1:
        rows = gather_joints(table, columns, rows, found, reading.layout)
    else:
        found.names = columns.names or [str(i) for i in range(len(columns.values))]
    check_limit(len(rows), MAX_FRAMES, 'rows')
    found.people, found.lines = _people(table, columns, rows), table.line_numbers[rows]
    found.frames = _frames(table, columns, rows, found)
    if individuals:
        _part_individuals(found, [individuals[values[0]] for values in columns.values])
    found.layout = 'mediapipe33' if found.joints.shape[1] == 33 else None
    return found


def read_csv(data: bytes, reading: Reading) -> Detections:
    text = decode(data)
    check_limit(text.count('\n'), MAX_VALUES // 4, 'lines')
    lines = (text.replace('\r\n', '\n').replace('\r', '\n') if '\r' in text else text).split('\n')
    lines = lines[:-1] if lines[1:] and not lines[-1] else lines
    numbers = np.arange(1, len(lines) + 1)
    if not all(map(str.strip, lines)):
        numbers = numbers[[bool(line.strip()) for line in lines]]
        lines = [lines[number - 1] for number in numbers]
    if not lines:
        raise Fault('has no row of numbers', 1)
    return _read_table(lines, numbers, reading)
