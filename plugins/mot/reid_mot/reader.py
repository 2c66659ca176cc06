"""The `mot` component."""

import configparser
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

from reid_core import InputError, Setting
from reid_core.data.boxes import picture_size
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.files import pictures_in, read_text, subfolder
from reid_core.data.recordings import Whereabouts, frame_path, in_own_recording
from reid_core.data.tables import Row
from reid_core.data.times import parse_time
from reid_core.toolkit.video import Video, is_video
from reid_mot.boxes import BoxFile

_IF_CORNERS = "Write mot(corners=true) if they are, or mot(corners=false) if they are not."


@dataclass
class Mot:
    """Each row of the box file is frame, id, left, top, width and height, or as its header says.

    A tracker's id is a track, and −1 is none. Ground truth's is also an identity, within this
    recording alone. Unless boxes is given, a folder's are in gt/gt.txt or det/det.txt, and a
    video's in the .txt or .csv of the same name.
    """

    boxes: Annotated[Path | None, Setting("The MOT-format file.")] = None
    camera: Annotated[str | int | None, Setting("The camera's name. Quote one like 007.")] = None
    ids: Annotated[
        Literal["auto", "tracks", "local", "global"],
        Setting(
            "Tracks only, or identities too: local to this recording, or global to all. "
            "auto is local for ground truth, and else tracks."
        ),
    ] = "auto"
    start: Annotated[
        str | float | None, Setting("The time of the first frame: seconds, or ISO 8601.")
    ] = None
    fps: Annotated[
        float | None, Setting("Frames a second, if not the video's or seqinfo.ini's.", above=0)
    ] = None
    first_frame: Annotated[
        int | None,
        Setting("What the file calls it: 1, or 0 if any row does.", at_least=0, at_most=1),
    ] = None
    corners: Annotated[
        bool | None, Setting("Whether boxes end in right and bottom, not width and height.")
    ] = None

    def recognises(self, path: Path) -> bool:
        if path.is_file():
            return is_video(path)
        return bool(self.boxes or (subfolder(path, "img1") and _own_boxes(path)))

    def read(self, path: Path) -> Dataset:
        if not (boxes := self.boxes or _own_boxes(path)):
            raise InputError(f"{path} has no boxes beside it. Write 'mot(boxes=FILE):{path}'.")
        if self.fps and self.start is None:
            raise InputError("mot's fps needs start, the time of the first frame. It may be 0.")
        file = BoxFile(boxes, self.corners)
        video = Video(path) if path.is_file() else None
        samples = self._samples(file, path, video)
        size = video.size if video else picture_size(samples[0].path)
        remedy = _IF_CORNERS if self.corners is None else None
        file.columns.check([s.box for s in samples if s.box], lambda _: size, remedy)
        if self.start is not None:
            samples = self._timed(samples, path, video)
        title = path.stem if video else path.resolve().name
        samples = in_own_recording(video.cut(samples) if video else samples, title)

        notes = []
        if ignored := len(file.detections) - len(samples):
            notes.append(f"Boxes that {boxes.name} marks as ignored are left out: {ignored:,}.")
        if self.ids == "global":
            samples = [replace(s, identity=s.track) for s in samples]
        elif self.ids == "local" or (self.ids == "auto" and file.is_ground_truth):
            samples = [replace(s, identity=s.track and f"{s.recording}/{s.track}") for s in samples]
        evidence = f"the ids in {boxes.name}" if any(s.identity for s in samples) else ""
        return Dataset(samples, notes=notes, labels_from=evidence)

    def _samples(self, file: BoxFile, path: Path, video: Video | None) -> list[Sample]:
        first = self.first_frame
        if first is None:
            first = min(1, *(detection.frame for detection in file.detections.values()))
        pictures = {} if video else _frames(subfolder(path, "img1") or path)
        camera = None if self.camera is None else str(self.camera)
        ignored, whereabouts = file.ignored_lines(), Whereabouts()

        def sample(line: int, _: Row) -> Sample | None:
            if line in ignored:
                return None
            found = file.detections[line]
            frame = found.frame + 1 - first
            if frame < 1 or not (video or frame in pictures):
                raise ValueError(f"{path} has no frame {found.frame}, counted from {first}")
            name = frame_path(path, frame) if video else pictures[frame]
            crop = Sample(name, camera=camera, box=found.box, track=found.track, frame=frame)
            whereabouts.add(line, crop)
            return crop

        if samples := [crop for crop in file.table.parse(sample).values() if crop]:
            return samples
        raise InputError(f"{file.table.path} marks every box as ignored.")

    def _timed(self, samples: list[Sample], path: Path, video: Video | None) -> list[Sample]:
        try:
            start = parse_time(str(self.start))
        except ValueError as error:
            raise InputError(f"In mot's start, {error}.") from None
        if not (rate := self.fps or (video.frames_per_second if video else _stated_rate(path))):
            raise InputError(f"Nothing gives the frame rate of {path}. Write mot(fps=25), or so.")

        def timed(sample: Sample) -> Sample:
            seconds = ((sample.frame or 1) - 1) / rate
            if isinstance(start, datetime):
                return replace(sample, time=start + timedelta(seconds=seconds))
            return replace(sample, time=start + seconds)

        return [timed(sample) for sample in samples]


def _own_boxes(path: Path) -> Path | None:
    if path.is_file():
        places = [path.with_suffix(".txt"), path.with_suffix(".csv")]
    else:
        places = [path / "gt/gt.txt", path / "det/det.txt"]
    return next((place for place in places if place.is_file()), None)


def _stated_rate(sequence: Path) -> float | None:
    if not (file := sequence / "seqinfo.ini").is_file():
        return None
    facts = configparser.ConfigParser()
    try:
        facts.read_string(read_text(file))
        rate = facts.getfloat("Sequence", "frameRate")
    except configparser.Error, ValueError:
        return None
    return rate if rate > 0 else None


def _frames(folder: Path) -> dict[int, str]:
    """By the last number in each name. If one is 0, that is frame 1."""
    if not (files := pictures_in(folder)):
        raise InputError(f"There are no frames in {folder}.")
    numbers = [re.findall("[0-9]+", Path(file).stem) for file in files]
    frames = {int(found[-1]): file for found, file in zip(numbers, files, strict=True) if found}
    if len(frames) < len(files):
        raise InputError(f"Each picture in {folder} needs its own frame number, as in 000001.jpg.")
    return {number + (0 in frames): file for number, file in frames.items()}
