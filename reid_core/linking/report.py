"""The page of `link --report`: counts, doubtful links, travel between cameras, and timelines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from reid_core.contracts import Links
from reid_core.data.dataset import Sample
from reid_core.data.times import Time, to_seconds
from reid_core.linking.outcome import Link
from reid_core.models.sightings import Footage
from reid_core.reports import pages

MAX_PEOPLE, MAX_PICTURES, MAX_DOUBTS, MAX_CAMERAS, MAX_ROUTES = 300, 16, 24, 16, 30


@dataclass(frozen=True)
class Sighting:
    link: Link
    cover: Sample | None
    start: float
    end: float


@dataclass(frozen=True)
class Route:
    """People's next steps from one camera to another."""

    origin: str
    destination: str
    count: int
    seconds: Sequence[float]
    """The quartiles of the time on the way."""


def write_report(path: Path, footage: Footage, links: Links, has_pictures: bool) -> None:
    sightings = _sightings(footage, links, has_pictures)
    people: dict[str, list[Sighting]] = defaultdict(list)
    for row in np.argsort([sighting.start for sighting in sightings], kind="stable"):
        people[sightings[row].link.identity].append(sightings[row])
    timed = [sighting for sighting in sightings if sighting.link.start is not None]
    cameras = sorted(footage.visits.camera_names)
    doubts = sorted(links.doubts, key=lambda doubt: abs(doubt[2] - 0.5))[:MAX_DOUBTS]
    pages.write(
        path,
        "linking.html",
        crops=len(footage.samples),
        sightings=sightings,
        people=people,
        shown=sorted(people.values(), key=_least_confidence)[:MAX_PEOPLE],
        doubts=[(sightings[a], sightings[b], probability) for a, b, probability in doubts],
        cameras=cameras,
        visitors={
            c: len({s.link.identity for s in sightings if s.link.camera == c}) for c in cameras
        },
        places=_on_a_circle(cameras) if len(cameras) <= MAX_CAMERAS else {},
        routes=_routes(list(people.values()))[:MAX_ROUTES],
        first=min(timed, key=lambda sighting: sighting.start, default=None),
        last=max(timed, key=lambda sighting: sighting.end, default=None),
        max_pictures=MAX_PICTURES,
        moment=_moment,
        duration=_duration,
    )


def _sightings(footage: Footage, links: Links, has_pictures: bool) -> list[Sighting]:
    crops: dict[int, list[Sample]] = defaultdict(list)
    for track, sample in zip(footage.tracks.tolist(), footage.samples, strict=True):
        crops[track].append(sample)
    sightings = []
    for track, name in enumerate(footage.names(links.people)):
        link = Link.of(crops[track], name, float(links.confidences[track]))
        cover = crops[track][len(crops[track]) // 2] if has_pictures else None
        sightings.append(Sighting(link, cover, to_seconds(link.start), to_seconds(link.end)))
    return sightings


def _least_confidence(own: Sequence[Sighting]) -> tuple[bool, float]:
    return len(own) == 1, min(sighting.link.confidence for sighting in own)


def _routes(people: Sequence[Sequence[Sighting]]) -> list[Route]:
    """The busiest first."""
    gaps = defaultdict(list)
    for before, after in (step for own in people for step in pairwise(own)):
        origin, destination, gap = before.link.camera, after.link.camera, after.start - before.end
        if origin and destination and origin != destination and np.isfinite(gap):
            gaps[origin, destination].append(max(gap, 0))
    routes = [
        Route(*ends, len(seconds), np.percentile(seconds, [25, 50, 75]).tolist())
        for ends, seconds in gaps.items()
    ]
    return sorted(routes, key=lambda route: -route.count)


def _on_a_circle(cameras: Sequence[str]) -> dict[str, complex]:
    return {c: -np.exp(2j * np.pi * n / len(cameras)) for n, c in enumerate(cameras)}


def _moment(time: Time | None) -> str:
    if isinstance(time, int | float):
        return f"{time:,.0f} s"
    return time.isoformat(" ", "seconds") if time else ""


def _duration(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
