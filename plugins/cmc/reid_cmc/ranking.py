"""Where the right images rank for one query.

Only the number of wrong images ahead of each right one matters, so the gallery is never put in
order. Each outcome is a row: the first hit's rank, AP, trapezoid AP and inverse negative penalty.
"""

import numpy as np
from numpy.typing import NDArray

from reid_cmc.matches import Matches
from reid_core.contracts import Floats
from reid_core.data.dataset import Indices

Outcomes = NDArray[np.float64]


def _outcomes(ranks: Indices) -> Outcomes:
    """Score rankings, given the ranks of their hits in rising order, one ranking to a row."""
    hits = np.arange(1, ranks.shape[1] + 1)
    precision = hits / ranks
    before = np.where(ranks > 1, (hits - 1) / np.maximum(ranks - 1, 1), 1.0)
    outcomes = np.empty((len(ranks), 4))
    outcomes[:, 0] = ranks[:, 0]
    outcomes[:, 1] = precision.sum(axis=1) / len(hits)
    outcomes[:, 2] = (outcomes[:, 1] + before.sum(axis=1) / len(hits)) / 2
    outcomes[:, 3] = precision[:, -1]
    return outcomes


class MultiShot:
    def __init__(self, matches: Matches) -> None:
        self.matches = matches

    def __call__(self, query: int, distances: Floats) -> Outcomes:
        right = np.sort(distances[self.matches.right[query]])
        contenders = distances <= right[-1]
        contenders[self.matches.own[query]] = False
        wrong_ahead = np.sort(distances.compress(contenders)).searchsorted(right, "right")
        return _outcomes((wrong_ahead + np.arange(1, len(right) + 1))[None])


class SingleShot:
    """Each draw shuffles the gallery and keeps every identity's first image.

    For the query's own identity that is its first image that counts as right. An image that was
    drawn into the gallery is not a query in that draw.
    """

    def __init__(self, matches: Matches, draws: int, rng: np.random.Generator) -> None:
        self.matches = matches
        _, self.identity = np.unique(matches.gallery.identities, return_inverse=True)
        self.priority = rng.random((draws, len(self.identity)))
        shuffles = self.priority.argsort(axis=1)
        self.drawn = np.array(
            [s[np.unique(self.identity[s], return_index=True)[1]] for s in shuffles]
        )

    def __call__(self, query: int, distances: Floats) -> Outcomes:
        right = self.matches.right[query]
        match = distances[right[self.priority[:, right].argmin(axis=1)]]
        ahead = distances[self.drawn] <= match[:, None]
        own = self.identity[right[0]]
        ahead[:, own] = False
        asks = self.matches.gallery.images[self.drawn[:, own]] != self.matches.query.images[query]
        return _outcomes(1 + ahead[asks].sum(axis=1, keepdims=True))
