"""Where and when each track was seen, and what follows from that alone."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from reid_core.data.dataset import Indices, Sample
from reid_core.data.times import to_seconds
from reid_core.errors import InputError

Numbers = NDArray[np.float64]

LONGEST_PAUSE = 120.0
"""Seconds. A crop this long before or after the bulk of its track was probably misfiled."""
MAX_IN_VIEW = 2_000
"""How many tracks one camera may show at once."""


@dataclass(frozen=True)
class Visits:
    """One entry for each track."""

    cameras: Indices
    """Positions in `camera_names`, or −1 where the camera is not known."""
    starts: Numbers
    """Seconds, or NaN where the time is not known."""
    ends: Numbers
    camera_names: Sequence[str] = ()

    @classmethod
    def of(cls, samples: Sequence[Sample], tracks: Indices | None = None) -> Self:
        """`tracks` numbers each sample's track from 0. Without it, each sample is a visit."""
        tracks = np.arange(len(samples)) if tracks is None else tracks
        times = np.array([to_seconds(sample.time) for sample in samples])
        cameras = [samples[row].camera for row in first_rows(tracks).tolist()]
        return cls.named(cameras, *spans(tracks, times, LONGEST_PAUSE))

    @classmethod
    def named(cls, cameras: Sequence[str | None], starts: Numbers, ends: Numbers) -> Self:
        names = [name for name in dict.fromkeys(cameras) if name is not None]
        return cls(codes(cameras), starts, ends, names)

    @property
    def timed(self) -> NDArray[np.bool_]:
        """Which have both a camera and a time."""
        return (self.cameras >= 0) & np.isfinite(self.starts)

    def __len__(self) -> int:
        return len(self.cameras)

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.cameras[rows], self.starts[rows], self.ends[rows], self.camera_names)


def codes(values: Sequence[Hashable]) -> Indices:
    """Number the values in order of first appearance. None is −1."""
    seen: dict[Hashable, int] = {None: -1}
    return np.array([seen.setdefault(value, len(seen) - 1) for value in values], np.int64)


def number_tracks(samples: Sequence[Sample]) -> Indices:
    """Each sample's track, from 0. A crop in no track is a track of its own."""
    return codes([sample.track_key or row for row, sample in enumerate(samples)])


def first_rows(numbers: Indices) -> Indices:
    """Where each number first occurs."""
    return np.unique(numbers, return_index=True)[1]


def best_rows(numbers: Indices, values: NDArray[Any]) -> Indices:
    """For each number, the row where its value is highest. A tie goes to the first."""
    order = np.argsort(-values, kind="stable")
    return order[first_rows(numbers[order])]


def spans(tracks: Indices, times: Numbers, pause: float = np.inf) -> tuple[Numbers, Numbers]:
    """When each track's fullest run of crops starts and ends. A longer `pause` ends a run."""
    starts, ends = np.full((2, tracks.max(initial=-1) + 1), np.nan)
    known = np.flatnonzero(np.isfinite(times))
    order = known[np.lexsort((times[known], tracks[known]))]
    tracks, times = tracks[order], times[order]
    breaks = (np.diff(tracks, prepend=-1) != 0) | (np.diff(times, prepend=times[:1]) > pause)
    firsts = np.flatnonzero(breaks)
    sizes = np.diff(firsts, append=len(order))
    chosen = best_rows(tracks[firsts], sizes)
    owners = tracks[firsts[chosen]]
    starts[owners], ends[owners] = times[firsts[chosen]], times[firsts[chosen] + sizes[chosen] - 1]
    return starts, ends


def overlapping(
    visits: Visits,
    names: Iterable[str | None],
    recordings: Iterable[str | None],
    frames: tuple[Numbers, Numbers],
) -> Indices:
    """The pairs of tracks that one camera showed at once, by its clock or in one recording.

    `names` are the tracker's, and `frames` each track's first and last.
    """
    # Two lone crops from the same second may well be one person, in two frames.
    cameras = np.where([name is not None for name in names], visits.cameras, -1)
    views = zip(recordings, visits.cameras.tolist(), strict=True)
    videos = codes([recording and (recording, camera) for recording, camera in views])
    by_time = in_view_together(cameras, visits.starts, visits.ends)
    return np.concatenate([by_time, in_view_together(videos, *frames)])


def in_view_together(views: Indices, starts: Numbers, ends: Numbers) -> Indices:
    """The pairs of tracks that overlap in one view, as rows of two. They are different people."""
    known = np.flatnonzero((views >= 0) & np.isfinite(starts))
    order = known[np.lexsort((starts[known], views[known]))]
    pairs = [np.empty((0, 2), np.int64)]
    for rows in np.split(order, np.flatnonzero(np.diff(views[order])) + 1):
        places = np.arange(len(rows))
        later = starts[rows].searchsorted(ends[rows], "right") - places - 1
        if later.sum() > len(rows) * MAX_IN_VIEW // 2:
            raise InputError(
                f"More than {MAX_IN_VIEW:,} tracks are in one camera at the same time. Give each "
                "crop its own time, to the second or better, or leave the times out."
            )
        firsts = np.repeat(places, later)
        steps = np.arange(len(firsts)) - np.repeat(np.cumsum(later) - later, later)
        pairs.append(rows[np.column_stack([firsts, firsts + steps + 1])])
    return np.concatenate(pairs)
