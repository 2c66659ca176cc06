"""Read a CSV file the way that spreadsheets and people write them."""

import csv
from collections.abc import Collection
from pathlib import Path

from reid_core import InputError
from reid_core.data.files import read_lines

SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50


def read_table(path: Path, key: str, columns: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells in these columns. The header is the row with `key`."""
    lines = read_lines(path)
    for start, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            if key in (_name(cell) for cell in line.split(separator)):
                return _rows(path, lines, start, separator, columns)
    raise InputError(
        f"{path} has no header with a column named {key}. A manifest starts like this:\n"
        "  path,identity,camera\n  crops/001.jpg,alice,door"
    )


def _name(cell: str) -> str:
    return cell.strip().strip("\"'").strip().lower()


def _rows(
    path: Path, lines: list[str], start: int, separator: str, columns: Collection[str]
) -> list[tuple[int, dict[str, str]]]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        header = [_name(cell) for cell in next(reader)]
        for name in (name for name in columns if header.count(name) > 1):
            raise csv.Error(f"there are two columns named {name}")
        wanted = {name: index for index, name in enumerate(header) if name in columns}
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * (len(header) - len(row))
            if any(cells[len(header) :]):
                raise csv.Error(
                    f"more cells than the header has. Quote any that hold {separator!r}"
                )
            picked = {name: cells[index] for name, index in wanted.items()}
            if any("\n" in cell for cell in picked.values()):
                raise csv.Error("a quote that opens on an earlier line is not closed there")
            if any(picked.values()) and any(_name(cell) != name for name, cell in picked.items()):
                rows.append((start + reader.line_num, picked))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}.") from None
    return rows
