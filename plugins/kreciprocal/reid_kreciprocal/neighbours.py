"""Each image's nearest neighbours, and its sparse vector of k-reciprocal ones."""

from collections import defaultdict
from hashlib import sha256
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy import float32 as f32
from scipy.sparse import csr_array

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.neighbours import nearest
from reid_core.toolkit.parallel import parallel_map, runs


def nearest_in_pool(pool: Floats, count: int) -> tuple[Indices, Floats]:
    """Each row's nearest rows, itself first, and its greatest squared distance to any."""
    # A query is often in the gallery too. BLAS rounds by position, so such copies are searched for
    # as one. Their order would otherwise depend on the number of threads.
    by_content = defaultdict(list)
    for row, vector in enumerate(pool):
        by_content[sha256(vector.tobytes()).digest()].append(row)
    copies = list(by_content.values())
    distinct = pool[[rows[0] for rows in copies]] if len(copies) < len(pool) else pool
    found, farthest = np.empty((len(pool), count), np.int64), np.empty(len(pool), f32)
    searched = nearest(distinct, distinct, squared_norms(distinct), count)
    for rows, near, greatest in zip(copies, searched[0].tolist(), searched[1], strict=True):
        found[rows] = list(islice(chain.from_iterable(copies[n] for n in near), count))
        farthest[rows] = greatest
    itself = np.arange(len(pool))[:, None]
    order = (found == itself).argsort(axis=1, kind="stable")[:, :-1]  # A copy of it may come first.
    others = np.take_along_axis(found, order, axis=1)
    return np.hstack([itself, others]), np.maximum(farthest, f32(1e-30))


def reciprocal_vectors(pool: Floats, neighbours: Indices, farthest: Floats, k1: int) -> Any:
    """A sparse row for each image: weights on its expanded set of k-reciprocal neighbours."""
    full, half = (_mutual(neighbours, min(len(pool), k + 1)) for k in (k1, k1 // 2))
    pieces = parallel_map(
        lambda rows: _expand(pool, farthest, full, half, rows.start, rows.stop),
        runs(len(pool), 512),
    )
    weights, members, sizes = map(np.concatenate, zip(*pieces, strict=True))
    return csr_array((weights, members, np.r_[0, sizes.cumsum()]), (len(pool), len(pool)))


@kernel
def _mutual(neighbours: Indices, count: int) -> Indices:
    """Those of each row's first neighbours that have it among theirs. The rest are −1."""
    mutual = np.full((len(neighbours), count), -1)
    for image in range(len(neighbours)):
        for place in range(count):
            other = neighbours[image, place]
            for back in range(count):
                if neighbours[other, back] == image:
                    mutual[image, place] = other
    return mutual


@kernel
def _expand(
    pool: Floats, farthest: Floats, full: Indices, half: Indices, start: int, stop: int
) -> tuple[Floats, Indices, Indices]:
    """The sparse rows of these images: all their weights and members, and each row's size.

    1. An image's core is its mutual neighbours, from `full`.
    2. A member's `half` set joins the row if more than two thirds of it is in the core.
    3. Each member weighs exp(−d² / farthest), and a row's weights sum to one.
    """
    most = (stop - start) * min(len(pool), full.shape[1] * (half.shape[1] + 1))
    weights, members = np.empty(most, f32), np.empty(most, np.int64)
    sizes = np.empty(stop - start, np.int64)
    # Which image's set, before and after expanding it, each image was last put in.
    in_core, in_set = np.full(len(pool), -1), np.full(len(pool), -1)
    used = 0
    for image in range(start, stop):
        first = used
        for member in full[image]:
            if member >= 0:
                in_core[member] = in_set[member] = image
                members[used] = member
                used += 1
        for index in range(first, used):
            candidates = half[members[index]]
            size = shared = 0
            for candidate in candidates:
                size += candidate >= 0
                shared += candidate >= 0 and in_core[candidate] == image
            for candidate in candidates:
                if 3 * shared > 2 * size and candidate >= 0 and in_set[candidate] != image:
                    in_set[candidate] = image
                    members[used] = candidate
                    used += 1
        total = f32(0)
        for index in range(first, used):
            weights[index] = np.exp(-_squared(pool[image], pool[members[index]]) / farthest[image])
            total += weights[index]
        for index in range(first, used):
            weights[index] /= total
        sizes[image - start] = used - first
    return weights[:used].copy(), members[:used].copy(), sizes


@helper
def _squared(a: Floats, b: Floats) -> np.float32:
    total = f32(0)
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total
