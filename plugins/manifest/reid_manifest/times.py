"""A manifest's times, which must all be on one clock."""

import math
import re
from collections.abc import Collection
from datetime import datetime

from reid_core import InputError
from reid_core.data.tables import Table, is_missing
from reid_core.data.times import CLOCK_NAMES, Clock, Time, clock_of, parse_time

_MAX_SECONDS = 1e11
"""Three thousand years after 1970, but only three years in milliseconds."""
_DAY = 86_400


class TimeColumn:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._first: tuple[Clock, int] | None = None
        cells = {cell for row in table.rows.values() if not is_missing(cell := row.get("time", ""))}
        if cells and all(re.fullmatch(r"\d{4}-\d\d-\d\d", cell) for cell in cells):
            raise InputError(
                f"The times in {table.path}, such as {min(cells)}, have no time of day. "
                "Add it, or rename the column to date."
            )
        if _are_days(cells):
            raise InputError(
                f"The times in {table.path}, such as {min(cells)}, look like a spreadsheet's days "
                "since 1900, not seconds. Format the column as yyyy-mm-dd hh:mm:ss."
            )

    def read(self, line: int, cell: str) -> Time | None:
        if is_missing(cell):
            return None
        is_number = re.fullmatch(r"[-+]?\d*[.,]?\d+", cell)
        time = self._table.number(cell) if is_number else parse_time(cell)
        if not isinstance(time, datetime) and abs(time) > _MAX_SECONDS:
            raise ValueError(f"the time {cell} is too large for seconds. Is it in milliseconds?")
        clock, first = self._first = self._first or (clock_of(time), line)
        if clock_of(time) != clock:
            raise ValueError(
                f"the time '{cell}' is {CLOCK_NAMES[clock_of(time)]}, but line {first} has "
                f"{CLOCK_NAMES[clock]}. Write them all in one way"
            )
        return time


def _are_days(cells: Collection[str]) -> bool:
    """Whether these are days of this century, in steps of 1/86,400 that no frame rate makes."""
    if len(cells) < 2 or not all(re.fullmatch(r"[3-7]\d{4}(?:[.,]\d+)?", c) for c in cells):
        return False
    seconds = [float(cell.replace(",", ".")) * _DAY for cell in cells]
    are_whole = all(abs(second - round(second)) < 0.002 for second in seconds)
    return are_whole and _DAY / math.gcd(_DAY, *map(round, seconds)) > 1000
