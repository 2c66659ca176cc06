"""The `mot` component."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from reid_core import InputError, Setting
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.files import pictures_in, subfolder
from reid_mot.boxes import Row, read_boxes
from reid_mot.video import SUFFIXES, Video


@dataclass
class Mot:
    """Each row of the box file is frame, id, left, top, width and height, all counted from 1.

    The id is both the identity and the track, and −1 means neither is known. Unless boxes is
    given, a folder's are in gt/gt.txt or det/det.txt, and a video's in the .txt of the same name.
    """

    boxes: Annotated[Path | None, Setting("The MOT-format file.")] = None

    def recognises(self, path: Path) -> bool:
        if path.is_file():
            return path.suffix.lower() in SUFFIXES
        return bool(self.boxes or (subfolder(path, "img1") and _own_boxes(path)))

    def read(self, path: Path) -> Dataset:
        if not (boxes := self.boxes or _own_boxes(path)):
            raise InputError(f"{path} has no boxes beside it. Write 'mot(boxes=FILE):{path}'.")
        rows, ignored = read_boxes(boxes)
        notes = (
            [f"Boxes that {boxes.name} marks as ignored are left out: {ignored:,}."]
            if ignored
            else []
        )
        if path.is_file():
            video = Video(path, rows)
            samples = [
                _sample(f"{path}#{row.frame}", row, partial(video.crop, index))
                for index, row in enumerate(rows)
            ]
            return Dataset(samples, notes=notes)
        frames = _frames(subfolder(path, "img1") or path)
        for row in (row for row in rows if row.frame not in frames):
            raise InputError(
                f"{boxes}, line {row.line}: {path} has no frame {row.frame}. "
                f"It has {len(frames):,}, counted from 1."
            )
        return Dataset([_sample(frames[row.frame], row) for row in rows], notes=notes)


def _sample(path: str, row: Row, pixels: partial | None = None) -> Sample:  # type: ignore[type-arg]
    return Sample(path, row.track, box=row.box, pixels=pixels, track=row.track)


def _own_boxes(path: Path) -> Path | None:
    places = (
        [path.with_suffix(".txt")] if path.is_file() else [path / "gt/gt.txt", path / "det/det.txt"]
    )
    return next((place for place in places if place.is_file()), None)


def _frames(folder: Path) -> dict[int, str]:
    """By the last number in each name. If one is 0, that is frame 1."""
    files = pictures_in(folder)
    numbers = [re.findall("[0-9]+", Path(file).stem) for file in files]
    frames = {int(found[-1]): file for found, file in zip(numbers, files, strict=True) if found}
    if len(frames) < len(files):
        raise InputError(f"Each picture in {folder} needs its own frame number, as in 000001.jpg.")
    return {number + (0 in frames): file for number, file in frames.items()}
