"""Read a table as spreadsheets, programs and people write it, and write one that stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from reid_core.data.files import read_bytes, read_text
from reid_core.errors import InputError

Columns = Mapping[str, Sequence[str]]
"""For each column, its other headings, the likeliest first, in lower-case letters and digits."""
Row = dict[str, str]
"""A row's cells, as text, in those of the columns that the table has."""

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
MAX_TABLE_BYTES = 1_000_000_000
_MAX_TITLE_LINES = 50
_MAX_PROBLEMS = 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_FAILED_LOOKUPS = ("#N/A", "#REF!", "#VALUE!", "#NAME?")
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

_Lines = Iterator[tuple[int, list[str]]]


@dataclass
class Table:
    path: Path
    headings: dict[str, str]
    """Each column that was found, and its heading as written. Empty if there is no header."""
    ignored: list[str]
    """The other headings."""
    rows: dict[int, Row]
    """By line number."""

    def has(self, column: str) -> bool:
        """Whether any row has something in this column."""
        return column in self._filled

    @cached_property
    def _filled(self) -> set[str]:
        return {column for row in self.rows.values() for column, cell in row.items() if cell}

    def whole(self, cell: str, what: str) -> int:
        if not ((number := self.number(cell)).is_integer() and number >= 0):
            raise ValueError(f"the {what} '{cell}' is not a whole number from 0 up")
        return int(number)

    def number(self, cell: str) -> float:
        """With a decimal point or comma. Raises a ValueError that says what to write."""
        if _THOUSANDS.fullmatch(cell) and ("," in cell) != self._has_decimal_commas:
            raise ValueError(
                f"'{cell}' could be a decimal or thousands. Use a decimal point throughout, "
                "and no thousands separator"
            )
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise ValueError(f"'{cell}' is not a plain number, such as 12 or 12.5") from None

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (cell for row in self.rows.values() for cell in row.values() if "," in cell)
        return any(_NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)

    def parse[T](self, convert: Callable[[int, Row], T]) -> dict[int, T]:
        """Convert each line and row. The ValueErrors come back together, with their lines."""
        converted, problems = {}, []
        for line, row in self.rows.items():
            try:
                converted[line] = convert(line, row)
            except ValueError as error:
                problems.append(f"\n  line {line}: {error}")
        if problems:
            more = len(problems) - _MAX_PROBLEMS
            listed = "".join(problems[:_MAX_PROBLEMS]) + f"\n  and {more:,} more" * (more > 0)
            raise InputError(f"Mend these rows of {self.path}:{listed}")
        return converted


def is_missing(cell: str) -> bool:
    """Empty, or a program's word for that. Never ask this of a name: NA may be somebody's."""
    return cell.lower() in ("", "nan", "nat", "none", "null", "na", "n/a", "<na>")


def read_table(
    path: Path, columns: Columns, key: str | None = None, order: Sequence[str] = ()
) -> Table | None:
    """The table in a text file or a workbook, or None if there is none.

    The header is the early line that names the most columns, and it must name `key`. A table of
    numbers may do without one, if the `order` of its columns is given.
    """
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES / 1e9:g} GB for a table.")

    def strength(cells: list[str]) -> int:
        found = _find(cells, columns)
        return len(found) if (key in found if key else len(found) > 2) else 0

    def is_data(cells: list[str]) -> bool:
        return bool(order) and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > 3

    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = {name: _start([grid], strength, is_data) for name, grid in _sheets(path).items()}
        starts = {name: start for name, start in sheets.items() if start}
        if len(starts) > 1:
            raise InputError(f"{path} has tables on the sheets {', '.join(starts)}. Keep one.")
        start = next(iter(starts.values()), None)
    else:
        lines = io.StringIO(read_text(path)).readlines()
        grids = [_Text(path, lines, mark) for mark in (";\t|, " if order else ",;\t|")]
        start = _start(grids, strength, is_data)
    if start is None:
        return None
    grid, index, has_header = start
    return _collect(path, grid.rows_from(index), columns, () if has_header else order)


@dataclass
class _Sheet:
    cells: list[list[str]]

    def rows_from(self, start: int, stop: int | None = None) -> _Lines:
        return enumerate(self.cells[start:stop], start + 1)


@dataclass
class _Text:
    path: Path
    lines: list[str]
    separator: str

    def rows_from(self, start: int, stop: int | None = None) -> _Lines:
        lines = self.lines[start:stop]
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                yield start + reader.line_num, [cell.strip() for cell in cells]
        except csv.Error as error:
            raise InputError(f"{self.path}, line {start + reader.line_num}: {error}.") from None


def _sheets(path: Path) -> dict[str, _Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(value: object) -> str:
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return value.isoformat() if isinstance(value, date) else str(value).strip()

    def sheet(book: CalamineWorkbook, name: str) -> _Sheet:
        found = book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
        cells = [[*map(text, row)] for row in found.to_python(skip_empty_area=False)]
        for (top, column), (bottom, _) in found.merged_cell_ranges or ():
            for row in cells[top + 1 : bottom + 1]:  # A name that spans rows is in each of them.
                row[column : column + 1] = cells[top][column : column + 1]
        return _Sheet(cells)

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))) as book:
            return {name: sheet(book, name) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}. Save it as CSV.") from None


def _start(
    grids: Sequence[_Sheet | _Text],
    strength: Callable[[list[str]], int],
    is_data: Callable[[list[str]], bool],
) -> tuple[_Sheet | _Text, int, bool] | None:
    """Which way to split the lines, where the table starts, and whether that is at a header."""
    best, most = None, 0
    for index in range(_MAX_TITLE_LINES):
        for grid in grids:
            for _, cells in grid.rows_from(index, index + 1):
                if is_data(cells):
                    return best or (grid, index, False)
                if (count := strength(cells)) > most:
                    best, most = (grid, index, True), count
    return best


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _find(header: list[str], columns: Columns) -> dict[str, list[int]]:
    """Where each column is. Its own name goes before any other."""
    names = [_plain(heading) for heading in header]
    if names[-3:] == ["x", "y", "z"]:  # MOTChallenge's place in the world, not in the picture.
        del names[-3:]
    found = {}
    for column, others in columns.items():
        if heading := next((name for name in (column, *others) if name in names), None):
            found[column] = [index for index, name in enumerate(names) if name == heading]
    return found


def _collect(path: Path, lines: _Lines, columns: Columns, order: Sequence[str]) -> Table:
    header = [] if order else next(lines)[1]
    places = {column: index for index, column in enumerate(order)}
    for column, (index, *again) in _find(header, columns).items():
        if again:
            raise InputError(f"{path} has two columns named {_plain(header[index])}. Rename one.")
        places[column] = index
    headings = {column: header[index] for column, index in places.items() if header}
    table = Table(path, headings, [h for h in header if h and h not in headings.values()], {})
    for line, cells in lines:
        if header and any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has. "
                "Quote any cell that holds the separator."
            )
        row = {name: _as_meant(cells[n]) if n < len(cells) else "" for name, n in places.items()}
        if any("\n" in cell for cell in row.values()):
            raise InputError(
                f"{path}, line {line}: a cell has a line break in it, or a quote that opens on an "
                "earlier line is not closed there."
            )
        if any(row.values()) and row != headings:
            table.rows[line] = row
    return table


def _as_meant(cell: str) -> str:
    if cell in _FAILED_LOOKUPS:  # As in a workbook, where they read as empty.
        return ""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def guarded(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe, which reading drops."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
