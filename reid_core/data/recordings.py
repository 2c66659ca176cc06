"""Tracks are numbered within a recording, so each recording needs a name of its own."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reid_core.data.dataset import Sample, TrackKey
from reid_core.data.tables import is_missing
from reid_core.data.times import plain_time

TRACK_HEADINGS = ("trackid", "trackerid", "trackingid", "tracklet", "trackletid", "objectid")
FRAME_HEADINGS = ("frameid", "frameindex", "frameidx", "framenumber", "framenum", "frameno")
_NO_TRACK = re.compile(r"-1(?:[.,]0*(?:e\+0+)?)?", re.IGNORECASE)
_BYTES_SAMPLED = 1 << 20


def in_own_recording(samples: Sequence[Sample], title: str) -> list[Sample]:
    """Put these in one recording, named by a title and a digest of its tracks and its pixels.

    The name survives a move, a new row order and new identities. Two days' files differ, even if
    they have the same name and the same text.
    """
    if not samples:
        return []
    facts = [
        repr((Path(s.path).name, s.camera, s.track, s.box, s.frame, plain_time(s.time)))
        for s in samples
    ]
    order = sorted(range(len(samples)), key=lambda row: (facts[row], samples[row].path))
    digest = hashlib.sha256("".join(facts[row] for row in order).encode())
    for row in (order[0], order[len(order) // 2], order[-1]):
        digest.update(_some_content(samples[row]))
    name = f"{title}-{digest.hexdigest()[:10]}"
    return [replace(sample, recording=name) for sample in samples]


def _some_content(sample: Sample) -> bytes:
    if sample.pixels and file_of(sample) == sample.path:
        return bytes(sample.pixels())
    try:  # A video's own bytes, since decoders differ in their last bit.
        with Path(file_of(sample)).open("rb") as file:
            return file.read(_BYTES_SAMPLED)
    except OSError:  # Screening reports it, with the other unreadable pictures.
        return b""


def frame_path(video: str | Path, frame: int) -> str:
    """What stands for the path of a video's frame."""
    return f"{video}#{frame}"


def file_of(sample: Sample) -> str:
    """The picture's file or, for a crop from a video, the video's."""
    return sample.path.removesuffix(f"#{sample.frame}") if sample.pixels else sample.path


def track_name(cell: str) -> str | None:
    """Trackers write −1, or their language's word for nothing, where a box is in no track."""
    return None if is_missing(cell) or _NO_TRACK.fullmatch(cell) else cell


class Whereabouts:
    """Sees to it that no track is in two places at once."""

    def __init__(self) -> None:
        self._seen: dict[tuple[TrackKey, str], tuple[int, Sample]] = {}

    def add(self, line: int, sample: Sample) -> None:
        if sample.track_key and sample.box:
            earlier, twin = self._seen.setdefault((sample.track_key, sample.path), (line, sample))
            if twin.box != sample.box and earlier != line:
                raise ValueError(
                    f"track {sample.track} has another box in this frame, on line {earlier}. "
                    "Give each person a track of their own, or −1 for none"
                )
