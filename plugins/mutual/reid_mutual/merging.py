"""Agglomerative clustering on a sparse graph, in which a missing edge counts as 0."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, triu

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_mutual.metric import members

FORBIDDEN = -1e20


def forbidding(apart: Indices, count: int) -> csr_array:
    """Edges that no amount of affinity outweighs."""
    one_way = csr_array((np.full(len(apart), FORBIDDEN, np.float32), apart.T), (count, count))
    return one_way + one_way.T


def between(affinity: csr_array, groups: Indices) -> csr_array:
    """The sum of the edges between each two groups."""
    summing = members(groups)
    return summing @ affinity @ summing.T


def closeness(totals: csr_array, sizes: Indices) -> tuple[Indices, Indices, Floats]:
    """Each two groups that have an edge, and the cosine between the sums of their tracks' lists."""
    lengths = np.sqrt(np.maximum(totals.diagonal(), sizes))
    edges = coo_array(triu(totals, 1))
    one, other = edges.row.astype(np.int64), edges.col.astype(np.int64)
    return one, other, edges.data / lengths[one] / lengths[other]


def merge(affinity: csr_array, groups: Indices, settled: NDArray[np.bool_], cut: float) -> Indices:
    """Join groups while they are closer than the cut. A pass joins all that are mutual best."""
    totals = between(affinity, groups)
    while True:
        sizes, known = np.bincount(groups), np.bincount(groups, settled) > 0
        one, other, near = closeness(totals, sizes)
        allowed = np.flatnonzero((near > cut) & ~(known[one] & known[other]))
        if not len(allowed):
            return groups
        order = allowed[np.argsort(-near[allowed], kind="stable")]
        pairs, ranks = np.stack([one[order], other[order]]), np.arange(len(order))
        best = np.full(len(sizes), len(order))
        for side in pairs:
            np.minimum.at(best, side, ranks)
        kept, joined = pairs[:, (best[pairs] == ranks).all(axis=0)]
        targets = np.arange(len(sizes))
        targets[joined] = kept
        targets = np.unique(targets, return_inverse=True)[1]
        groups, totals = targets[groups], between(totals, targets)
