"""Uploaded pictures, as samples in memory. A file's name is only a label, and is never opened."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import UploadFile
from pydantic import Field

from reid_core import Answer, Gallery, InputError
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.pictures import open_header
from reid_core.data.times import Time, parse_time
from reid_serve.schemas import Given, Text

MAX_BYTES = 50_000_000
MAX_FILES = 1000
MAX_PIXELS = 60_000_000
"""For one picture. A phone's largest has 50 million."""
MAX_TOTAL_PIXELS = 500_000_000
TOO_LARGE = f"A request may have {MAX_BYTES // 10**6} MB. Send fewer or smaller pictures at once."
Labels = Annotated[list[Text], Field(default_factory=list)]


class Pictures(Given):
    file: Annotated[list[UploadFile], Field(min_length=1, description="One part for each crop.")]

    def samples(self) -> list[Sample]:
        """Only their headers are decoded, so too many pixels cost nothing."""
        samples, total = [], 0
        for upload in self.file:
            name = PureWindowsPath(upload.filename or "").name[-200:] or "upload"
            content = upload.file.read()
            total += _pixels(name, content)
            samples.append(Sample(name, pixels=partial(bytes, content)))
        if total > MAX_TOTAL_PIXELS:
            raise InputError(
                f"Together these have over {MAX_TOTAL_PIXELS:,} pixels. Send fewer at once."
            )
        return samples


class Search(Pictures):
    top: Annotated[int, Field(ge=1, le=1000, description="How many matches to list.")] = 10
    false_match_rate: Annotated[
        float, Field(gt=0, lt=1, description="The share of strangers who may be wrongly named.")
    ] = 0.05
    camera: Annotated[Text, Field(description="Look only at this camera.")] = ""
    since: Annotated[Text, Field(description="ISO 8601, or seconds, as the gallery's are.")] = ""
    until: Text = ""

    def run(self, gallery: Gallery) -> Sequence[Answer]:
        return gallery.search(
            Dataset(self.samples()),
            top=self.top,
            false_match_rate=self.false_match_rate,
            camera=self.camera or None,
            since=self.since or None,
            until=self.until or None,
        )


class Addition(Pictures):
    """Each label is given once for all the files, or once for each. An empty one is unknown."""

    identity: Annotated[Labels, Field(description="Who it is, if that is known.")]
    camera: Labels
    track: Annotated[Labels, Field(description="A tracker's name for a run of crops.")]
    recording: Annotated[Labels, Field(description="Within one, a track goes on across requests.")]
    time: Annotated[Labels, Field(description="ISO 8601, or seconds.")]

    def dataset(self) -> Dataset:
        labels = map(self._each, ("identity", "camera", "track", "recording", "time"))
        samples = [
            replace(s, identity=who, camera=camera, track=track, recording=video, time=_time(at))
            for s, who, camera, track, video, at in zip(self.samples(), *labels, strict=True)
        ]
        return Dataset(samples, labels_from="the request" if any(self.identity) else "")

    def _each(self, label: str) -> list[str | None]:
        values = [value.strip() or None for value in getattr(self, label)] or [None]
        if len(values) not in (1, len(self.file)):
            raise InputError(
                f"There are {len(values)} values of {label} for {len(self.file)} files. "
                "Give one for all, or one for each."
            )
        return values * len(self.file) if len(values) == 1 else values


def _pixels(name: str, content: bytes) -> int:
    try:
        width, height = open_header(content).size
    except Exception as error:  # A damaged file can make a decoder raise anything.
        raise InputError(f"{name} cannot be read: {str(error).rstrip('.')}.") from None
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} is {width}×{height}, over the limit of {MAX_PIXELS:,} pixels. "
            "Crop it to the person."
        )
    return width * height


def _time(text: str | None) -> Time | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise InputError(f"Nothing was added: {error}.") from None
