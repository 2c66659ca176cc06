"""Two kinds of evidence that tracks show one person. Both are sparse, and run from 0 to 1."""

import math

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse import csr_array, diags_array, eye_array

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_mutual.scores import Scores

STEEPNESS = 0.7
FALL = 0.4
"""A neighbour's weight also falls by this exponent for each deviation below the track's best."""
NARROW, NARROW_SHARE = 1.5, 0.25
"""Among strangers, this share of the tracks is in a pair with a narrower margin."""
DOUBT = 10


def mutual(neighbours: Indices, count: int) -> csr_array:
    """1 where two tracks are each among the other's first `count` neighbours."""
    chosen = _graph(neighbours[:, :count], np.ones(neighbours[:, :count].shape, np.float32))
    return chosen * chosen.T


def shared_neighbours(scores: Scores, count: int, tolerance: float) -> csr_array:
    """The cosine between two tracks' lists of mutual neighbours, where likelier ones weigh more.

    It finds people who are seen often, even where no single pair of their tracks is convincing.
    """
    neighbours = scores.neighbours[:, :count]
    weights = np.exp(FALL * (scores.values[:, :count] - scores.values[:, :1]))
    weights /= 1 + (scores.coincidences(count, count) / tolerance) ** STEEPNESS
    itself = eye_array(len(neighbours), dtype=np.float32)
    lists = _unit_rows(_graph(neighbours, weights) * mutual(neighbours, count) + itself)
    return lists @ lists.T


def beyond_chance(scores: Scores) -> csr_array:
    """The probability that two tracks that are each other's best are no coincidence.

    It finds people who are seen only twice, and stays near 0 if everybody is seen once. A pair's
    margin is its lead over both tracks' runners-up, in units of the strangers' exponential tail.
    Among strangers, a share of exp(−x) of the tracks is in a pair with a margin over x. What the
    site has beyond that is true, which gives each pair's local false discovery rate.
    """
    values, best = scores.values, scores.neighbours[:, 0]
    count, deep = len(values), min(12, values.shape[1])
    unit = max(float(values[:, 2].mean() - values[:, deep - 1].mean()) / math.log(deep / 3), 1e-3)
    leads = (values[:, 0] - values[:, 1:5].mean(axis=1)) / unit
    tracks = np.flatnonzero(best[best] == np.arange(count))
    margins = (leads[tracks] + leads[best[tracks]]) / 2
    order = np.argsort(-margins, kind="stable")
    # Narrow margins are nearly all false, so their number tells how many tracks have no partner.
    strangers = (np.count_nonzero(margins < NARROW) + DOUBT) / (NARROW_SHARE * count + DOUBT)
    expected = min(strangers, 1) * count * np.exp(-margins[order].clip(0).astype(float))
    false_rates = isotonic_regression(np.diff(expected + 2, prepend=0)).x  # One imagined pair.
    probabilities = np.zeros((count, 1), np.float32)
    probabilities[tracks[order], 0] = np.where(margins[order] > NARROW, 1 - false_rates, 0).clip(0)
    one_way = _graph(best[:, None], probabilities)
    return one_way.minimum(one_way.T)


def _graph(neighbours: Indices, values: Floats) -> csr_array:
    count, width = neighbours.shape
    parts = values.flatten(), neighbours.astype(np.int32).ravel(), np.arange(count + 1) * width
    graph = csr_array(parts, shape=(count, count))
    graph.sum_duplicates()
    return graph


def _unit_rows(graph: csr_array) -> csr_array:
    return diags_array((graph * graph).sum(axis=1) ** -0.5) @ graph
