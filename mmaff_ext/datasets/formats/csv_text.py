"""The rows and numbers of a CSV file, as spreadsheets and scripts save it."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .checks import MAX_FRAMES, MAX_VALUES, Fault, check_limit

_MISSING = frozenset(('', '-', 'na', 'n/a', '#n/a', 'nan', 'null', 'none'))
#: One group of thousands, or three decimals.
_AMBIGUOUS = re.compile(r'[-+]?[1-9]\d{0,2}[.,]\d{3}')


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_rows(text: str, columns: int, delimiters: str = '\t;|, ') -> list[Row]:
    """The lines that are not blank, split by the first delimiter that gives ``columns`` or more."""
    lines = [line for line in islice(io.StringIO(text, newline=None), 1000) if line.strip()][:100]
    # The median line counts before the longest, since a title can hold any character.
    counts = {d: sorted(line.count(d) for line in lines or ['']) for d in delimiters}
    ranks = (len(lines) // 2, -1)
    enough = [d for rank in ranks for d in delimiters if counts[d][rank] >= columns - 1]
    delimiter = enough[0] if enough else max(delimiters.strip(' '), key=lambda d: counts[d][-1])
    check_limit(text.count(delimiter), MAX_VALUES, 'cells')
    stream = io.StringIO(text, newline=None)
    source = (line.strip() for line in stream) if delimiter == ' ' else stream
    reader, rows = csv.reader(source, delimiter=delimiter, skipinitialspace=True), []
    try:
        for cells in reader:
            if len(cells) > 1 or ''.join(cells).strip():
                rows.append(Row(reader.line_num, [cell.strip() for cell in cells]))
                check_limit(len(rows), MAX_FRAMES, 'rows or more', reader.line_num)
    except csv.Error as error:
        raise Fault(f'is not CSV ({error})', reader.line_num) from error
    return rows


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def to_number(cell: str) -> float | None:
    """A cell's number, with a decimal point or comma; NaN if it is missing, None if it is text."""
    try:
        return float(cell.replace(',', '.').replace('\N{MINUS SIGN}', '-'))
    except ValueError:
        return np.nan if is_missing(cell) else None


def _check_decimal_marks(rows: Sequence[Row], columns: Sequence[int]) -> None:
    """Refuse a file whose points or commas may be thousands separators."""
    marks: dict[str, tuple[int, str]] = {}
    hundreds, ambiguous = False, True
    for line, cells in rows:
        for cell in (cells[column] for column in columns):
            if '.' in cell or ',' in cell:
                marks.setdefault('.' if '.' in cell else ',', (line, cell))
                ambiguous = ambiguous and bool(_AMBIGUOUS.fullmatch(cell))
            elif ambiguous:
                hundreds = hundreds or (len(digits := cell.lstrip('+-')) == 3 and digits.isdigit())
    if len(marks) == 2 or (marks and ambiguous and hundreds):
        line, cell = marks.get(',') or marks['.']
        raise Fault(
            f'{cell!r} may have a decimal mark or a thousands separator; save the numbers with '
            'one kind of decimal mark, and without thousands separators',
            line,
        )


def read_numbers(rows: Sequence[Row], columns: Sequence[int]) -> np.ndarray:
    """(rows, columns), with NaN for missing cells."""
    array = np.empty((len(rows), len(columns)))
    for target, (line, cells) in zip(array, rows, strict=True):
        numbers = [to_number(cells[column]) for column in columns]
        if None in numbers:
            column = columns[numbers.index(None)]
            raise Fault(f'column {column + 1} has {cells[column]!r:.40}, not a plain number', line)
        target[:] = numbers
    _check_decimal_marks(rows, columns)
    return array
