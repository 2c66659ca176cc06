"""Crops from a video."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import finalize

import numpy as np

from reid_core import InputError
from reid_core.contracts import Images
from reid_core.data.pictures import window
from reid_core.toolkit.progress import task
from reid_mot.boxes import Row

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")


class Video:
    """Seeking is slow and inexact, so one pass copies every crop to a private temporary file."""

    def __init__(self, path: Path, rows: Sequence[Row]) -> None:
        import cv2  # Slow to import, and every path is shown to this reader.

        self._lock = threading.Lock()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the samples)
        finalize(self, self._spool.close)
        self._places: dict[int, tuple[int, tuple[int, ...]]] = {}
        by_frame = defaultdict(list)
        for index, row in enumerate(rows):
            by_frame[row.frame].append(index)
        last, capture = max(by_frame), cv2.VideoCapture(str(path.resolve()))
        with task("Reading video", last) as advance:
            for number in range(1, last + 1):
                frame: Any
                found, frame = capture.read() if number in by_frame else (capture.grab(), None)
                if not found:
                    raise InputError(
                        f"Only {number - 1:,} frames of {path} can be decoded, and the boxes go up "
                        f"to frame {last:,}."
                    )
                for index in by_frame.get(number, ()):
                    crop = frame[window(rows[index].box, *frame.shape[:2])][..., ::-1]
                    self._places[index] = self._spool.tell(), crop.shape
                    self._spool.write(crop.tobytes())
                advance(1)
        capture.release()

    def crop(self, index: int) -> Images:
        offset, shape = self._places[index]
        with self._lock:
            self._spool.seek(offset)
            return np.frombuffer(self._spool.read(int(np.prod(shape))), np.uint8).reshape(shape)
