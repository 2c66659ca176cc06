"""Lay a person's tracks out in time, with a lane for each camera."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from reid_core.data.times import Time, clock_of, from_seconds, to_seconds
from reid_serve.schemas import Track

THINNEST = 0.6
"""A mark's least width, in percent of a lane."""


@dataclass(frozen=True)
class Mark:
    left: float
    width: float
    track: Track
    position: int
    """The track's place among the person's."""


@dataclass(frozen=True)
class Timeline:
    lanes: dict[str, list[Mark]]
    ticks: list[Time]
    """Evenly spaced, from the start to the end."""


def lay_out(tracks: Sequence[Track]) -> Timeline | None:
    """The tracks come in time order, with the undated last. A mark under another is left out."""
    dated = [track for track in tracks if track.start is not None]
    if not dated or (first := dated[0].start) is None:
        return None
    start = to_seconds(first)
    length = max(to_seconds(track.end) for track in dated) - start
    scale = (100 - THINNEST) / length if length else 0
    lanes: dict[str, list[Mark]] = defaultdict(list)
    for position, track in enumerate(dated):
        left, right = (scale * (to_seconds(time) - start) for time in (track.start, track.end))
        lane = lanes[track.camera or ""]
        if not lane or right + THINNEST / 2 > lane[-1].left + lane[-1].width:
            lane.append(Mark(left, right - left + THINNEST, track, position))
    shares = (0, 0.5, 1) if length else (0,)
    ticks = [from_seconds(start + share * length, clock_of(first)) for share in shares]
    return Timeline(dict(sorted(lanes.items())), ticks)
