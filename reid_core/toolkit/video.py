"""Crops from a video."""

import math
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import finalize

import numpy as np

from reid_core.contracts import Images
from reid_core.data.dataset import Sample
from reid_core.data.files import is_picture
from reid_core.data.pictures import Size, window
from reid_core.data.tables import TABLE_SUFFIXES
from reid_core.errors import InputError
from reid_core.toolkit.progress import task


def is_video(path: Path) -> bool:
    """Whether OpenCV finds frames in it. It would also play a picture, and even a text file."""
    if is_picture(path.name) or path.suffix.lower() in TABLE_SUFFIXES or not path.is_file():
        return False
    import cv2  # Slow to import, and most data has no video.

    with _opened(path) as capture:  # Motion JPEG starts as a picture does.
        return bool(capture.grab() and (capture.grab() or not cv2.haveImageReader(str(path))))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import cv2

    capture = cv2.VideoCapture(str(path.resolve()))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # As players show it. The default has varied.
    try:
        yield capture
    finally:
        capture.release()


class Video:
    """A video as players show it, with frames counted from 1."""

    def __init__(self, path: Path) -> None:
        import cv2

        self.path = path
        with _opened(path) as capture:
            found, frame = capture.read()
            rate = capture.get(cv2.CAP_PROP_FPS)
        if not found:
            raise InputError(f"OpenCV cannot decode {path} as a video.")
        self.size: Size = frame.shape[:2]
        self.frames_per_second: float | None = rate if 0 < rate < math.inf else None

    def cut(self, samples: Sequence[Sample]) -> list[Sample]:
        """Give each sample the pixels of its frame and box.

        Seeking is slow and inexact, so one pass copies every crop to a private temporary file.
        """
        cut, spool = list(samples), _Spool()
        by_frame = defaultdict(list)
        for row, sample in enumerate(samples):
            by_frame[sample.frame or 1].append(row)
        last = max(by_frame)
        with _opened(self.path) as capture, task("Reading video", last) as advance:
            for number in range(1, last + 1):
                frame: Any
                found, frame = capture.read() if number in by_frame else (capture.grab(), None)
                if not found:
                    raise InputError(
                        f"Only {number - 1:,} frames of {self.path} can be decoded, and the rows "
                        f"go up to frame {last:,}."
                    )
                for row in by_frame.get(number, ()):
                    box = samples[row].box
                    crop = frame[window(box, *frame.shape[:2])] if box else frame
                    pixels = partial(spool.read, spool.write(crop[..., ::-1]), crop.shape)
                    cut[row] = replace(samples[row], pixels=pixels)
                advance(1)
        return cut


class _Spool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the samples)
        finalize(self, self._file.close)

    def write(self, crop: Images) -> int:
        offset = self._file.tell()
        self._file.write(crop.tobytes())
        return offset

    def read(self, offset: int, shape: tuple[int, ...]) -> Images:
        with self._lock:
            self._file.seek(offset)
            return np.frombuffer(self._file.read(math.prod(shape)), np.uint8).reshape(shape)
