"""Read a MOTChallenge box file."""

import re
from dataclasses import dataclass
from pathlib import Path

from reid_core import InputError
from reid_core.data.dataset import Box
from reid_core.data.files import read_lines

_STARTS_WITH_NUMBER = re.compile(
    r"\s*\"?[-+]?\d+(?:\.\d*)?(?:e\+?\d+)?\"?(?:\s*[,;|]|\s+\"?[-+\d]|\s*$)"
)


@dataclass(frozen=True)
class Row:
    line: int
    frame: int
    track: str | None
    box: Box


def read_boxes(path: Path) -> tuple[list[Row], int]:
    """The rows, and how many more are marked to be ignored. A title or a header may come first."""
    rows: list[Row] = []
    ignored = 0
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip(' ,;|"\t\n') or not (rows or _STARTS_WITH_NUMBER.match(line)):
            continue
        try:
            cells = _cells(line)
            frame, track, left, top, width, height = map(float, cells[:6])
            if not (frame.is_integer() and track.is_integer() and frame >= 1):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected frame, id, left, top, width and height, with "
                f"frames counted from 1, not '{line.strip()[:60]}'."
            ) from None
        if len(cells) == 9 and cells[6] == "0":  # Ground truth: a reflection, a car and so on.
            ignored += 1
            continue
        name = str(int(track)) if track >= 0 else None
        rows.append(Row(number, int(frame), name, (left - 1, top - 1, width, height)))
    if not rows:
        raise InputError(f"{path} has no boxes. A row is: frame, id, left, top, width, height.")
    return rows, ignored


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in ";\t|," if mark in line.strip()), None)
    return [cell.strip().strip('"').replace(",", ".") for cell in line.split(separator)]
