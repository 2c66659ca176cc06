"""Each image's nearest neighbours, and its sparse vector of k-reciprocal ones."""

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
    found, farthest = nearest(pool, pool, squared_norms(pool), count)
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
