"""Read a box file: MOTChallenge's columns, or those that its header names."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reid_core import InputError
from reid_core.data.boxes import BOX_COLUMNS, BoxColumns
from reid_core.data.dataset import Box
from reid_core.data.recordings import FRAME_HEADINGS, TRACK_HEADINGS, track_name
from reid_core.data.tables import Columns, Row, Table, read_table

_COLUMNS: Columns = {
    "frame": FRAME_HEADINGS,
    "track": (*TRACK_HEADINGS, "id", "objid", "targetid", "personid", "identity"),
    "flag": ("consider", "notignored", "active", "mark", "conf", "confidence", "score"),
    "class": ("classid", "cls"),
    "visibility": ("vis",),
    **BOX_COLUMNS,
}
_ORDER = ("frame", "track", "x", "y", "w", "h", "flag", "class", "visibility", "z")
_PEDESTRIAN, _LAST_CLASS = 1, 13


@dataclass(frozen=True)
class Detection:
    frame: int
    """As the file counts."""
    track: str | None
    box: Box


class BoxFile:
    def __init__(self, path: Path, corners: bool | None = None) -> None:
        table = read_table(path, _COLUMNS, order=_ORDER)
        if not (table and table.rows):
            raise InputError(f"{path} has no boxes. A row is: frame, id, left, top, width, height.")
        if not (table.has("frame") and (columns := BoxColumns.of(table))):
            raise InputError(f"The header of {path} must name a frame, and x, y, w and h.")
        if corners is not None:
            columns = BoxColumns(table, columns.names, "corners" if corners else "size")
        self.table: Table = table
        self.columns: BoxColumns = columns
        self._has_classes = not table.has("z") and all(
            self._value(row, "class") in range(1, _LAST_CLASS + 1) for row in table.rows.values()
        )
        self.is_ground_truth = _is_named_as_truth(path) or self._looks_like_truth()
        self.detections = table.parse(self._detection)
        """By line number."""

    def ignored_lines(self) -> set[int]:
        """What ground truth marks as not to be scored, or as a car, a reflection and so on."""
        if not self.is_ground_truth:
            return set()
        rows = self.table.rows
        ignored = {line for line, row in rows.items() if self._value(row, "flag") == 0}
        people = {line for line, row in rows.items() if self._value(row, "class") == _PEDESTRIAN}
        return ignored | (rows.keys() - people) if self._has_classes and people else ignored

    def _looks_like_truth(self) -> bool:
        """A tracker writes scores or −1 where ground truth has a flag, a class and a share."""

        def fits(row: Row) -> bool:
            visible = self._value(row, "visibility")
            return self._value(row, "flag") in (0, 1) and visible is not None and 0 <= visible <= 1

        return self._has_classes and all(map(fits, self.table.rows.values()))

    def _value(self, row: Row, column: str) -> float | None:
        if cell := row.get(column):
            with suppress(ValueError):
                return float(cell.replace(",", "."))
        return None

    def _detection(self, line: int, row: Row) -> Detection:
        if not (box := self.columns.read(row)):
            raise ValueError("expected frame, id, left, top, width and height")
        track = track_name(row.get("track", ""))
        if track and (not self.table.headings or self._value(row, "track") is not None):
            is_none = track.startswith("-")
            track = None if is_none else str(self.table.whole(track, "id"))
        # MOTChallenge counts pixels from 1. The programs that write other forms count from 0.
        origin = self.columns.meaning == "size"
        box = (box[0] - origin, box[1] - origin, box[2], box[3])
        return Detection(self.table.whole(row["frame"], "frame"), track, box)


def _is_named_as_truth(path: Path) -> bool:
    return "gt" in (path.stem.lower(), path.absolute().parent.name.lower())
