"""Clips as CSV, with a row for each frame, or for each body in each frame."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np

from ...skeleton import Layout
from .checks import Fault, check_size, check_text, checked_values
from .csv_columns import Columns, by_name, role, with_roles
from .csv_text import Row, is_missing, read_numbers, read_rows, to_number
from .tracks import Track, group_rows

_MAX_HEADER_LINES = 4


def _kind(cells: list[str], layout: Layout) -> str:
    """Whether a row at the top is a 'title', a 'header' or 'data'."""
    filled = [cell for cell in cells if cell and not is_missing(cell)]
    texts = sum(to_number(cell) is None for cell in filled)
    if len(filled) >= 2 * len(layout):
        for first in (0, 1):  # the column numbers that pandas and others write
            numbers = filled[texts:]
            if texts <= 2 and numbers == [str(first + i) for i in range(len(numbers))]:
                return 'header'
    if texts > len(filled) / 2 and texts >= len(layout):
        return 'header'
    return 'data' if len(filled) - texts >= max(layout.dims, texts + 1) else 'title'


def _split_top(rows: list[Row], layout: Layout) -> tuple[Row | None, list[Row]]:
    """The header, with its lines joined, and the rows from the first frame on."""
    top = list(takewhile(lambda row: _kind(row.cells, layout) != 'data', rows))
    headers = [i for i, row in enumerate(top) if _kind(row.cells, layout) == 'header']
    if not headers:
        width = len(rows[len(top)].cells) if len(top) < len(rows) else 2 * len(layout)
        # What is left of a title's rows is as wide as the data: frames with no body.
        blank = takewhile(
            lambda row: len(row.cells) >= width and all(map(is_missing, row.cells[2:])), top[::-1]
        )
        return None, [*(Row(row.line, [''] * width) for row in blank), *rows[len(top) :]]
    lines = [top[i].cells for i in headers[-_MAX_HEADER_LINES:]]
    # A line that says the same of every column, such as a unit, names none.
    lines = [cells for cells in lines if len(set(cells[len(cells) // 4 :])) > 1] or lines
    names = [
        ' '.join(cells[column] for cells in lines if column < len(cells))
        for column in range(max(map(len, lines)))
    ]
    return Row(top[headers[-1]].line, names), rows[headers[-1] + 1 :]


def _rises(cells: Sequence[str], *, strictly: bool = True) -> bool:
    numbers = [to_number(cell) for cell in cells]
    if None in numbers:  # a clock time, or a file name
        return set(numbers) == {None}
    return all(a < b or (a == b and not strictly) for a, b in pairwise(numbers))  # type: ignore[operator]


def _by_position(header: Row | None, rows: list[Row], layout: Layout) -> Columns:
    """The joints' columns where no name says x or y. Up to two before them may count frames."""
    channels = len(layout.channels)
    columns, size = list(range(len(rows[0].cells))), len(layout) * channels
    if header:
        named = [column for column in columns if role(header.cells[column]) is None]
        if named and len(named) % size == 0:
            return with_roles(named, header.cells)
    for end in (0, -1):  # empty columns that are not a whole joint are the sheet's margin
        side = columns[::-1] if end else columns
        empty = takewhile(lambda column: not any(row.cells[column] for row in rows), side)
        for _ in range(len(list(empty)) % channels):
            columns.pop(end)
    extra = len(columns) % size
    cause = (
        f'has {len(columns)} columns, but layout {layout.name!r} has {size} values '
        f'({len(layout)} joints of {layout.channels})'
    )
    if len(columns) < size or extra > 2:
        raise Fault(cause, rows[0].line)
    if extra:
        *counters, last = ([row.cells[c] for row in rows] for c in [*columns[:extra], columns[-1]])
        plain = all(cell.isdecimal() for cell in counters[0]) or not to_number(counters[0][0])
        if not all(map(_rises, counters)) or (_rises(last, strictly=False) and not plain):
            raise Fault(
                f'{cause}, and the first is not clearly a frame or a time; '
                'add a header with names such as frame, nose_x, nose_y',
                rows[0].line,
            )
    return Columns(columns[extra:])


def _frames(rows: list[Row], columns: Columns, positions: list[int]) -> np.ndarray:
    """Each row's frame: its own number, the rank of its time, or its position."""
    column = columns.time if columns.frame is None else columns.frame
    if column is None:
        ids = {row.cells[columns.body] for row in rows} if columns.body is not None else {''}
        if len(ids) not in (1, len(rows)):  # one body, or a count of the rows
            raise Fault('has a column of body IDs, but none of frames or times', rows[0].line)
        return np.array(positions)
    cells = [row.cells[column] for row in rows]
    numbers = np.array([to_number(cell) for cell in cells], float)
    if not np.isfinite(numbers).all():  # such as clock times
        ranks = {cell: rank for rank, cell in enumerate(dict.fromkeys(cells))}
        return np.array(positions if columns.body is None else [ranks[cell] for cell in cells])
    if column == columns.frame and (numbers % 1 == 0).all() and abs(numbers).max() < 2**53:
        return numbers.astype(int)
    if columns.body is None:  # a coarse clock may repeat
        return numbers.argsort(kind='stable').argsort()
    return np.unique(numbers, return_inverse=True)[1]


def read_csv(data: bytes, layout: Layout) -> dict[str, Track]:
    check_text(data)
    text = data.decode('utf-8-sig', errors='replace')
    header, rows = _split_top(read_rows(text, 2 * len(layout)), layout)
    if not header and not rows:
        raise Fault(f'has no row of numbers for the {len(layout)} joints of {layout.name!r}', 1)
    positions = [i for i, row in enumerate(rows) if not all(map(is_missing, row.cells))]
    rows = [rows[i] for i in positions]
    if not rows:
        return {}
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if header:
        width = max(width, *(i + 1 for i, name in enumerate(header.cells) if name))
        header = Row(header.line, [*header.cells, *[''] * width][:width])
        if any(header.cells[:-1]) and not header.cells[-1] and any(rows[0].cells[width - 1 :]):
            raise Fault('the header has fewer names than the rows have cells', header.line)
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise Fault(f'is cut or damaged: the row has {len(cells)} cells, not {width}', line)
    rows = [Row(line, cells[:width]) for line, cells in rows]
    columns = header and by_name(header.cells, layout, header.line)
    columns = columns or _by_position(header, rows, layout)

    check_size((len(rows), len(columns.values)))
    shape = (len(rows), -1, len(layout), len(layout.channels))
    joints = read_numbers(rows, columns.values).reshape(shape)
    joints = checked_values(joints, layout, lambda row, *_: rows[row].line)
    frames = _frames(rows, columns, positions)
    ids = ['0' if columns.body is None else row.cells[columns.body] for row in rows]
    seen = set()
    for row, key in zip(rows, zip(ids, frames.tolist(), strict=True), strict=True):
        if key in seen:
            raise Fault('repeats a frame; give several bodies a column id, and IDs', row.line)
        seen.add(key)
    if (bodies := joints.shape[1]) > 1:  # side by side
        ids = [f'{body}/{i}' for body in ids for i in range(bodies)]
    return group_rows(ids, frames.repeat(bodies), joints.reshape(-1, *shape[2:]))
