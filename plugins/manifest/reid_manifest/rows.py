"""One row of a manifest, as a sample."""

import math
import os
import re
import unicodedata
from functools import cache
from pathlib import Path

from reid_core.data.boxes import BOX_COLUMNS, BoxColumns
from reid_core.data.dataset import Sample
from reid_core.data.recordings import FRAME_HEADINGS, TRACK_HEADINGS, frame_path, track_name
from reid_core.data.tables import Columns, Row, Table
from reid_core.data.times import CLOCK_NAMES, Clock, Time, clock_of, parse_time
from reid_core.toolkit.video import is_video

_FILES = ("file", "image", "img", "crop", "picture", "photo", "video")
COLUMNS: Columns = {
    "path": [f"{thing}{part}" for part in ("path", "file", "name", "") for thing in _FILES],
    "identity": ("identityid", "personid", "pid", "person", "globalid", "individual", "label"),
    "camera": ("cameraid", "camid", "cam", "cameraname"),
    "track": TRACK_HEADINGS,
    "recording": ("recordingid",),
    "time": ("timestamp", "datetime", "seconds", "times", "timesec", "timeseconds"),
    "frame": FRAME_HEADINGS,
    "split": ("subset", "partition"),
    "isquery": (),
    "isgallery": (),
    "trial": (),
    **BOX_COLUMNS,
}
_MAX_SECONDS = 1e11
"""Three thousand years after 1970, but only three years in milliseconds."""


class RowReader:
    def __init__(self, table: Table) -> None:
        self.boxes = BoxColumns.of(table)
        self.videos: dict[str, Path] = {}
        """The video behind each sample's path, if there is one."""
        self._table = table
        self._locate, self._is_video = cache(self._find_file), cache(is_video)
        self._clock: tuple[Clock, int] | None = None
        frames = (row.get("frame", "") for row in table.rows.values())
        self._from_zero = any(re.fullmatch(r"0+(?:[.,]0*)?", frame) for frame in frames)

    def sample(self, line: int, row: Row) -> Sample:
        file = self._locate(row["path"])
        frame = self._table.whole(row["frame"], "frame") if row.get("frame") else None
        frame = None if frame is None else frame + self._from_zero
        box = self.boxes.read(row) if self.boxes else None
        if box and not math.isfinite(sum(box)):
            raise ValueError("the box is not four finite numbers")
        path, recording = str(file), row.get("recording") or None
        if self._is_video(file):
            if frame is None:
                raise ValueError(f"{file} is a video, so the row needs a frame")
            path = frame_path(file, frame)
            self.videos[path] = file
        return Sample(
            path,
            row.get("identity"),
            row.get("camera"),
            box=box,
            track=track_name(row.get("track", "")),
            time=self._time(line, row["time"]) if row.get("time") else None,
            frame=frame,
            recording=recording,
        )

    def _find_file(self, written: str) -> Path:
        if not written:
            raise ValueError("the path is empty")
        slashed = written.replace("\\", "/")
        forms = (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
        for spelling in (slashed, written, *forms):
            if os.path.isfile(file := self._table.path.parent / spelling):  # noqa: PTH113 (never raises)
                return file
        raise ValueError(f"there is no file {self._table.path.parent / slashed}")

    def _time(self, line: int, cell: str) -> Time:
        is_number = re.fullmatch(r"[-+]?\d*[.,]?\d+", cell)
        time = self._table.number(cell) if is_number else parse_time(cell)
        if isinstance(time, float) and abs(time) > _MAX_SECONDS:
            raise ValueError(f"the time {cell} is too large for seconds. Is it in milliseconds?")
        clock, first = self._clock = self._clock or (clock_of(time), line)
        if clock_of(time) != clock:
            raise ValueError(
                f"the time '{cell}' is {CLOCK_NAMES[clock_of(time)]}, but line {first} has "
                f"{CLOCK_NAMES[clock]}. Write them all in one way"
            )
        return time
