"""One row of a manifest, as a sample."""

import math
import os
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

from reid_core.data.boxes import BOX_COLUMNS, BoxColumns
from reid_core.data.dataset import Sample
from reid_core.data.recordings import FRAME_HEADINGS, TRACK_HEADINGS, frame_path, track_name
from reid_core.data.tables import Columns, Row, Table
from reid_core.toolkit.video import is_video
from reid_manifest.times import TimeColumn

_FILES = ("file", "image", "img", "crop", "picture", "photo")
_PARTS = ("path", "file", "name", "")
_VIDEOS = [f"video{part}" for part in _PARTS]
_RUNS = ("sequence", "sequenceid", "seq", "session", "day", "date")
COLUMNS: Columns = {
    "path": [*(f"{thing}{part}" for part in _PARTS for thing in _FILES), *_VIDEOS],
    "identity": ("identityid", "personid", "pid", "person", "globalid", "individual", "label"),
    "camera": ("cameraid", "camid", "cam", "cameraname"),
    "track": TRACK_HEADINGS,
    "recording": ("recordingid",),
    # Unlike a recording's name, these mean nothing outside their own manifest.
    "clip": (*_VIDEOS, "videoid", "clipid", *_RUNS),
    "time": ("timestamp", "datetime", "seconds", "times", "timesec", "timeseconds"),
    "frame": FRAME_HEADINGS,
    "split": ("subset", "partition"),
    "isquery": (),
    "isgallery": (),
    "trial": (),
    **BOX_COLUMNS,
}


class RowReader:
    def __init__(self, table: Table) -> None:
        self.boxes = BoxColumns.of(table)
        self.videos: dict[str, Path] = {}
        """The video behind each sample's path, if there is one."""
        self._table = table
        self._locate, self._is_video = cache(self._find_file), cache(is_video)
        self._times = TimeColumn(table)
        self._from_zero = any(map(self._is_frame_zero, table.rows.values()))

    def sample(self, line: int, row: Row) -> Sample:
        file = self._locate(row["path"])
        frame = self._table.whole(row["frame"], "frame") if row.get("frame") else None
        box = self.boxes.read(row) if self.boxes else None
        if box and not math.isfinite(sum(box)):
            raise ValueError("the box is not four finite numbers")
        path, recording = str(file), row.get("recording") or None
        if self._is_video(file):
            if frame is None:
                raise ValueError(f"{file} is a video, so the row needs a frame")
            frame += self._from_zero
            path = frame_path(file, frame)
            self.videos[path] = file
        return Sample(
            path,
            row.get("identity"),
            row.get("camera"),
            box=box,
            track=track_name(row.get("track", "")),
            time=self._times.read(line, row.get("time", "")),
            frame=frame,
            recording=recording,
        )

    def _is_frame_zero(self, row: Row) -> bool:
        with suppress(ValueError):  # `sample` reports it, with its line.
            is_zero = bool(row.get("frame")) and self._table.number(row["frame"]) == 0
            return is_zero and self._is_video(self._locate(row["path"]))
        return False

    def _find_file(self, written: str) -> Path:
        if not written:
            raise ValueError("the path is empty")
        slashed = written.replace("\\", "/")
        forms = (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
        for spelling in (slashed, written, *forms):
            if os.path.isfile(file := self._table.path.parent / spelling):  # noqa: PTH113 (never raises)
                return file
        raise ValueError(f"there is no file {self._table.path.parent / slashed}")
