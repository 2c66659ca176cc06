"""What `link` and `Gallery.link` return."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from reid_core.contracts import Links
from reid_core.data.dataset import Indices, Sample
from reid_core.data.times import Time, plain_time, to_seconds
from reid_core.models.sightings import Footage
from reid_core.sources.census import Census


@dataclass(frozen=True, slots=True)
class Link:
    """Whom one track shows."""

    camera: str | None
    track: str | None
    """None for a crop that is in no track."""
    identity: str
    confidence: float
    """The probability that the track is with the right person, or rightly alone."""
    start: Time | None
    end: Time | None
    recording: str | None

    @classmethod
    def of(cls, crops: Sequence[Sample], identity: str, confidence: float) -> Self:
        times = sorted((crop.time for crop in crops if crop.time is not None), key=to_seconds)
        first, (start, end) = crops[0], (times[0], times[-1]) if times else (None, None)
        return cls(first.camera, first.track, identity, confidence, start, end, first.recording)

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "confidence": round(self.confidence, 3),
            "start": plain_time(self.start),
            "end": plain_time(self.end),
        }


@dataclass(frozen=True)
class Linking:
    people: int
    tracks: int
    links: Sequence[Link] = field(repr=False)
    """In the order in which the tracks were given. From a gallery, those that were linked now."""
    samples: Sequence[Sample] = field(default=(), repr=False)
    """Each crop as it was given, with its identity."""
    data: Census | None = None
    """What was read."""

    @classmethod
    def of(
        cls, samples: Sequence[Sample], rows: Indices, footage: Footage, links: Links, data: Census
    ) -> Self:
        """`rows` are the samples that the footage has. The others go with their track."""
        names, confidences = footage.names(links.people), links.confidences.tolist()
        track_at = dict(zip(rows.tolist(), footage.tracks.tolist(), strict=True))
        by_key = {samples[row].track_key: track for row, track in track_at.items()}
        by_key.pop(None, None)
        named, crops = [], dict[int, list[Sample]]()
        for row, sample in enumerate(samples):
            if (track := track_at.get(row, by_key.get(sample.track_key))) is not None:
                sample = replace(sample, identity=sample.identity or names[track])
                crops.setdefault(track, []).append(sample)
            named.append(sample)
        described = [Link.of(own, names[track], confidences[track]) for track, own in crops.items()]
        return cls(len(np.unique(links.people)), len(described), described, named, data)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        data = {"data": asdict(self.data)} if self.data else {}
        links = [link.to_dict() for link in self.links]
        return {"people": self.people, "tracks": self.tracks, **data, "links": links}
