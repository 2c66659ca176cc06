"""How long people take to get from one camera to another, as evidence of who is who."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from reid_core.data.dataset import Indices
from reid_core.data.tracks import Numbers, Visits

UNIT, BINS_PER_STEP, REACH = 16.0, 8, 88
"""Gaps are binned evenly in arcsinh(gap / UNIT seconds), with REACH bins on each side of 0.
Models store the counts, so these are part of their format."""
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
PRIOR = 1.0
"""Pairs imagined in every bin. They pull a ratio that rests on little towards 1."""
LOWEST_RATIO = 0.02
"""No gap rules a pair out: people come back, and clocks are wrong."""
RANKING_WEIGHT = 0.65
"""In a ranking, a nat of evidence is worth this many standard deviations of the distances."""
MAX_CAMERAS, MAX_PARTNERS, RANDOM_PAIRS = 150, 24, 400_000


@dataclass(frozen=True)
class Travel:
    """Counts of pairs of tracks, shaped (first camera, second camera, gap)."""

    cameras: list[str]
    same: NDArray[np.float32]
    """Pairs that show one person."""
    chance: NDArray[np.float32]
    """As many pairs, drawn at random."""
    spread: float = 0.0
    """In a model, the standard deviation of its distances."""

    @classmethod
    def learn(cls, visits: Visits, people: Indices) -> Self | None:
        """None if nobody was seen twice with a camera and a time. −1 is an unknown person."""
        rows = np.flatnonzero(visits.timed & (people >= 0))
        firsts, seconds = rows[_partners(people[rows])].T
        count = len(visits.camera_names)
        if not len(firsts) or count > MAX_CAMERAS:
            return None

        def histogram(one: Indices, other: Indices) -> NDArray[np.float32]:
            shape = count, count, 2 * REACH + 1
            places = visits.cameras[one], visits.cameras[other], _bins(visits, one, visits, other)
            counts = np.bincount(np.ravel_multi_index(places, shape), minlength=np.prod(shape))
            one_way = counts.reshape(shape).astype(np.float32)
            return one_way + one_way.transpose(1, 0, 2)[..., ::-1]

        draws = min(RANDOM_PAIRS, 20 * len(rows) ** 2)
        one, other = np.random.default_rng(0).choice(rows, (2, draws))
        same, chance = histogram(firsts, seconds), histogram(one[one != other], other[one != other])
        return cls(list(visits.camera_names), same, chance * (same.sum() / chance.sum()))

    @property
    def pairs(self) -> float:
        """How many pairs of tracks it rests on."""
        return float(self.same.sum()) / 2

    def evidence(self, first: Visits, rows: Indices, second: Visits, columns: Indices) -> Any:
        """log P(cameras, gap | same person) / P(cameras, gap), for pairs of rows that broadcast.

        It is 0 where a time is missing or a camera is new.
        """
        bins = _bins(first, rows, second, columns)
        return self._log_ratios[self._places(first)[rows], self._places(second)[columns], bins]

    @cached_property
    def _log_ratios(self) -> NDArray[np.float32]:
        """With a last row and column of zeros, for tracks of which nothing can be said."""
        from scipy.ndimage import convolve1d

        same, chance = (convolve1d(counts, SMOOTHING) for counts in (self.same, self.chance))
        ratios = np.maximum((same + PRIOR) / (chance + PRIOR), LOWEST_RATIO)
        ratios[~self.chance.any(axis=2)] = 1
        return np.pad(np.log(ratios), [(0, 1), (0, 1), (0, 0)])

    def _places(self, visits: Visits) -> Indices:
        known = {name: place for place, name in enumerate(self.cameras)}
        places = np.array([*(known.get(name, -1) for name in visits.camera_names), -1])
        return np.where(visits.timed, places[visits.cameras], -1)


def better_founded(first: Travel | None, second: Travel | None) -> Travel | None:
    """The one that rests on more pairs. A tie goes to the first."""
    return max(first, second, key=lambda travel: travel.pairs if travel else 0)


def gaps(first: Visits, rows: Indices, second: Visits, columns: Indices) -> Numbers:
    """Seconds from one track to the other: negative if the second is earlier, 0 if they overlap."""
    after = np.maximum(second.starts[columns] - first.ends[rows], 0)
    return after + np.minimum(second.ends[columns] - first.starts[rows], 0)


def _bins(first: Visits, rows: Indices, second: Visits, columns: Indices) -> Indices:
    steps = np.arcsinh(np.nan_to_num(gaps(first, rows, second, columns)) / UNIT)
    return np.rint(BINS_PER_STEP * steps).clip(-REACH, REACH).astype(np.int64) + REACH


def _partners(people: Indices) -> Indices:
    """Pairs of rows with the same person. Someone who is seen very often gives only some."""
    shuffled = np.random.default_rng(0).permutation(len(people))
    order = shuffled[people[shuffled].argsort(kind="stable")]
    pairs = np.concatenate(
        [np.column_stack([order[:-step], order[step:]]) for step in range(1, MAX_PARTNERS + 1)]
    )
    return pairs[people[pairs[:, 0]] == people[pairs[:, 1]]]
