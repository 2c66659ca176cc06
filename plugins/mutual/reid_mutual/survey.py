"""How often does this site see each person? The answer sets the neighbourhood.

If two of a track's neighbours are the same person as it, they are neighbours of each other too.
So the share of closed triangles peaks near the number of times that a person is seen, and stays
low if people are seen only once or twice.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Visits
from reid_core.toolkit.arrays import sample_rows, unit_rows
from reid_mutual import candidates
from reid_mutual.affinity import mutual
from reid_mutual.scores import SAME_CAMERA, Scores

SIZES = 2, 3, 4, 6, 8, 12, 16, 24, 32, 48
LOOKALIKES = (8, 32), (0.135, 0.23)
"""The closure above chance that people who merely dress alike can reach, at two sizes."""
CONVINCING = 0.09
"""This much more earns full trust."""
WIDEN, ROOM = 1.7, 1.4
"""The neighbourhood, as a multiple of the peak, and later of a person's number of tracks."""
SAMPLE = 2_000


@dataclass(frozen=True)
class Survey:
    neighbourhood: int
    trust: float
    """From 0 to 1: how far shared neighbours can be believed here."""
    clarity: float = 0.0
    """The highest closure above chance."""

    @classmethod
    def of(cls, embeddings: Floats, visits: Visits) -> Self:
        sizes = [size for size in SIZES if 2 * size < len(embeddings)]
        if not sizes:
            return cls(1, 0.0)
        # Pairs across two cameras make no triangles, so there, pairs in one must count in full.
        in_two = np.sort(np.bincount(visits.cameras + 1))[-2:].sum() > 0.85 * len(visits)
        neighbours = Scores.of(embeddings, visits, None, 0 if in_two else SAME_CAMERA).neighbours
        unrelated = _unrelated(embeddings)
        by_chance, _ = candidates.find(unrelated, np.empty(0), sizes[-1])
        excess = np.array([_closure(neighbours, n, -1) - _closure(by_chance, n, 0) for n in sizes])
        trust = float(((excess - np.interp(sizes, *LOOKALIKES)).max() / CONVINCING).clip(0, 1))
        peak = sizes[np.flatnonzero(excess >= excess.max() - 0.1 * abs(excess.max()))[-1]]
        return cls(round(WIDEN * peak) if trust else 1, trust, float(excess.max()))

    def after(self, people: Indices) -> Self:
        """Widen a large site's neighbourhood to hold the people found. A limit stops a runaway."""
        sizes, first = np.bincount(people)[people], self.neighbourhood
        if not self.trust or sizes.max() == 1 or len(people) <= SAMPLE:
            return self
        wanted = round(ROOM * float(sizes[sizes > 1].mean()))
        return replace(self, neighbourhood=min(max(wanted, first), 2 * first, candidates.COUNT))


def _closure(neighbours: Indices, count: int, errors: int) -> float:
    """The share of paths of two steps whose ends are joined, give or take its standard error."""
    graph = mutual(neighbours, count)
    rows = graph[sample_rows(len(neighbours), 10 * SAMPLE)]
    degrees = rows.sum(axis=1)
    paths = max(float(degrees @ (degrees - 1)), 1)
    share = float((rows @ graph * rows).sum()) / paths
    return share + errors * np.sqrt(share * abs(1 - share) * 6 / paths)


def _unrelated(embeddings: Floats) -> Floats:
    """Points that are spread as these are, along the same axes, but form no groups."""
    sample = embeddings[sample_rows(len(embeddings), SAMPLE)]
    axes = np.linalg.eigh(sample.T @ sample)[1]
    return unit_rows(np.random.default_rng(0).permuted(sample @ axes, axis=0))
