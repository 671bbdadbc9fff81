"""The rows and numbers of a CSV file, as spreadsheets and scripts save it."""

import csv
import io
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .checks import MAX_VALUES, Fault, check_limit

_MISSING = frozenset(('', '-', 'na', 'n/a', '#n/a', 'nan', 'null', 'none'))
#: One group of thousands, or three decimals.
_AMBIGUOUS = re.compile(r'[-+]?[1-9]\d{0,2}[.,]\d{3}')
_HUNDREDS = re.compile(r'[-+]?\d{3}')


class Row(NamedTuple):
    line: int
    cells: list[str]


def find_delimiter(lines: Sequence[str], delimiters: str = '\t;|, ') -> str:
    """The first that the widest half of the lines all have. A title can hold any character."""
    sample = [line.strip(' ') for line in (*lines[:4], *lines[4:][-4:]) if line.strip()]
    marks = [sum(map(line.count, delimiters)) for line in sample]
    wide = [line for line, count in zip(sample, marks, strict=True) if 4 * count >= max(marks)]
    for delimiter in delimiters:
        if 2 * sum(delimiter in line for line in wide) > len(wide):
            return delimiter
    return ','


def split_line(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        text = line.strip() if delimiter == ' ' else line
        try:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise Fault(f'is not CSV ({error})') from error
    else:
        cells = line.split(None if delimiter == ' ' else delimiter)
    return list(map(str.strip, cells))


def read_rows(text: str) -> list[Row]:
    """The rows of a table of labels, whose cells may hold line breaks."""
    delimiter = find_delimiter(text[:100_000].strip().splitlines(), '\t;,')
    check_limit(text.count(delimiter), MAX_VALUES, 'cells')
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Fault(f'is not CSV ({error})', reader.line_num) from error
    return [row for row in rows if any(row.cells)]


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def to_number(cell: str) -> float | None:
    """A cell's number, with a decimal point or comma; NaN if it is missing, None if it is text."""
    try:
        return float(cell.replace(',', '.').replace('\N{MINUS SIGN}', '-'))
    except ValueError:
        return np.nan if is_missing(cell) else None


class Table:
    """The lines below a header.

    Attributes:
        numbers: (rows, width). A missing cell is NaN, and one that holds text is infinite.
        widths: Each row's number of cells, but for empty ones past ``width``.
    """

    def __init__(self, lines: list[str], line_numbers: np.ndarray, delimiter: str) -> None:
        self.lines, self.line_numbers, self.delimiter = lines, line_numbers, delimiter
        try:
            separator = None if delimiter == ' ' else delimiter
            self.numbers = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
            self.widths = np.full(len(lines), self.numbers.shape[1])
        except ValueError:
            self._read_cell_by_cell()

    @cached_property
    def rows(self) -> list[list[str]]:
        return [split_line(line, self.delimiter) for line in self.lines]

    def _read_cell_by_cell(self) -> None:
        self.widths = np.array(list(map(len, self.rows)))
        # The commonest, or the widest of those. A frame with nobody may be just its number.
        counts = np.bincount(self.widths[self.widths > min(2, self.widths.max() - 1)])
        width = len(counts) - 1 - int(counts[::-1].argmax())
        check_limit(len(self.rows) * width, MAX_VALUES, 'cells')
        self.numbers = np.full((len(self.rows), width), np.nan)
        for i, cells in enumerate(self.rows):
            if len(cells) > width and not any(cells[width:]):
                self.widths[i] = width
            self.numbers[i, : len(cells)] = list(map(_cell_value, cells[:width]))

    def cells(self, column: int) -> list[str]:
        """As text, since a float would round a long ID."""
        if 'rows' in vars(self):
            return [cells[column] if column < len(cells) else '' for cells in self.rows]
        separator = None if self.delimiter == ' ' else self.delimiter
        return [line.split(separator, column + 1)[column].strip() for line in self.lines]

    def ranks(self, column: int, rows: np.ndarray) -> np.ndarray:
        """Its numbers or, if it has text such as clock times, the order of their first use."""
        if np.isfinite(numbers := self.numbers[rows, column]).all():
            return numbers
        cells = self.cells(column)
        ranks = {cell: rank for rank, cell in enumerate(dict.fromkeys(cells))}
        return np.array([ranks[cells[row]] for row in rows], float)

    def check_decimal_marks(self, columns: Sequence[int]) -> None:
        """Refuse a file whose points or commas may be thousands separators."""
        rows = vars(self).get('rows') or (split_line(x, self.delimiter) for x in self.lines)
        marks: dict[str, tuple[int, str]] = {}
        hundreds, ambiguous = False, True
        for line, cells in zip(self.line_numbers.tolist(), rows, strict=True):
            values = [cells[column] for column in columns if column < len(cells)]
            text = ' '.join(values)
            for mark in (mark for mark in '.,' if mark in text and mark not in marks):
                marks[mark] = line, next(cell for cell in values if mark in cell)
            if ambiguous:
                ambiguous = all(_AMBIGUOUS.fullmatch(x) for x in values if '.' in x or ',' in x)
                hundreds = hundreds or (ambiguous and any(map(_HUNDREDS.fullmatch, values)))
            if not ambiguous and 'rows' not in vars(self):  # numpy has read it, so it has no commas
                return
        if len(marks) == 2 or (marks and ambiguous and hundreds):
            line, cell = marks.get(',') or marks['.']
            raise Fault(
                f'{cell!r} may have a decimal mark or a thousands separator; save the numbers with '
                'one kind of decimal mark, and without thousands separators',
                line,
            )


def _cell_value(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.inf if (number := to_number(cell)) is None else number
