"""How alike two tracks are, on one scale for every site, camera and metric."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Visits
from reid_core.data.travel import Travel
from reid_core.toolkit.parallel import runs
from reid_mutual import candidates

HUB_DAMPING, HUB_NEIGHBOURS = 0.35, 10
SAME_CAMERA = 0.35
"""A pair in one camera has the same light and backdrop. It loses this share of a best score."""
MOST_HANDICAP = 1.5
"""Among lone crops the best is a near copy, and a share of that would be too much."""
TIME_WEIGHT = 0.35
"""Deviations for each nat of evidence from travel times."""
NEAR, FAR = 6, 64
RANDOM_PAIRS, FEW_PAIRS = 40_000, 30


@dataclass(frozen=True)
class Scores:
    """In standard deviations above the similarity of two tracks drawn at random."""

    neighbours: Indices
    """Each track's candidates, the likeliest first."""
    values: Floats

    @classmethod
    def of(
        cls,
        embeddings: Floats,
        visits: Visits,
        travel: Travel | None,
        handicap: float = SAME_CAMERA,
    ) -> Self:
        neighbours, similarities = candidates.find(embeddings, visits.starts)
        # A track that resembles everybody says little by resembling somebody.
        hubness = HUB_DAMPING * similarities[:, :HUB_NEIGHBOURS].mean(axis=1)
        cameras = visits.cameras

        def damped(values: Floats, one: Indices, other: Indices) -> tuple[Floats, Indices]:
            shared = (cameras[one] == cameras[other]) & (cameras[one] >= 0)
            return values - hubness[one] - hubness[other], shared.astype(np.int64)

        firsts, seconds = _random_pairs(len(embeddings))
        pieces = ((firsts[run], seconds[run]) for run in runs(len(firsts), 512))
        drawn = np.concatenate([np.vecdot(embeddings[a], embeddings[b]) for a, b in pieces])
        means, deviations = _scales(*damped(drawn, firsts, seconds))
        best = similarities[:, 0] - hubness - hubness[neighbours[:, 0]]
        usual = (np.median(best) - means[0]) / deviations[0]
        means[1] += min(handicap * usual, MOST_HANDICAP) * deviations[1]

        def score(values: Floats, one: Indices, other: Indices) -> Floats:
            values, kinds = damped(values, one, other)
            values = (values - means[kinds]) / deviations[kinds]
            if travel:
                values += TIME_WEIGHT * travel.evidence(visits, one, visits, other)
            return values

        rows = np.arange(len(embeddings))[:, None]
        for run in runs(len(rows), 16_384):
            values = score(similarities[run], rows[run], neighbours[run])
            neighbours[run], similarities[run] = candidates.best(
                neighbours[run], values, candidates.COUNT
            )
        return cls(neighbours, similarities)

    def coincidences(self, neighbourhood: int, candidates: int) -> Floats:
        """For each track's first candidates, how many strangers would score as high by chance.

        Strangers' scores have an exponential tail. It is measured between two ranks that lie past
        the neighbourhood, where nearly all pairs are false, and extended from there.
        """
        count, width = self.values.shape
        near = min(max(2 * neighbourhood, NEAR), FAR / 2, (count - 1) / 5)
        far = min(4 * near, FAR, (count - 1) / 2)
        sample = self.values[:: -(-count // 5_000)]
        high, low = np.quantile(sample, [1 - near / width, 1 - far / width]).tolist()
        slope = math.log(far / near) / max(high - low, 1e-3)
        return near * np.exp((slope * (high - self.values[:, :candidates])).clip(-60, 10))


def _random_pairs(count: int) -> tuple[Indices, Indices]:
    if count * (count - 1) // 2 <= RANDOM_PAIRS:
        return np.triu_indices(count, 1)
    rng = np.random.default_rng(0)
    firsts = rng.integers(count, size=RANDOM_PAIRS)
    return firsts, (firsts + rng.integers(1, count, RANDOM_PAIRS)) % count


def _scales(values: Floats, kinds: Indices) -> tuple[Floats, Floats]:
    """The mean and deviation across cameras, and within one. Mixed, the loop learns the cameras."""
    across, within = values[kinds == 0], values[kinds == 1]
    if min(len(across), len(within)) < FEW_PAIRS:
        across = within = values
    deviations = np.array([across.std(), within.std()]).clip(1e-3)
    return np.array([across.mean(), within.mean()], np.float32), deviations
