"""Exact nearest neighbours, a tile of distances at a time."""

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.jit import kernel
from reid_core.toolkit.parallel import jobs, parallel_map, runs

_QUERIES, _TILE_VALUES = 512, 1 << 20
_STRIDE = 64


def nearest(queries: Floats, gallery: Floats, norms: Floats, count: int) -> tuple[Indices, Floats]:
    """Each query's nearest rows in order, ties by index, and its greatest squared distance to any.

    `norms` are the gallery's `squared_norms`.
    """
    count = min(count, len(gallery))
    groups = runs(len(queries), _QUERIES)
    # Too few queries to keep every core busy share out the gallery instead.
    shares = 1 if len(groups) >= 4 * jobs() else jobs()
    sections = runs(len(gallery), -(-len(gallery) // shares))

    def search(work: tuple[slice, slice]) -> tuple[Floats, Indices, Floats]:
        scaled, section = f32(-2) * queries[work[0]], work[1]
        best = np.full((len(scaled), count), np.inf, f32)
        rows, worst = np.zeros(best.shape, np.int64), np.full(len(scaled), -np.inf, f32)
        for tile in runs(section.stop - section.start, _TILE_VALUES // len(scaled)):
            products = scaled @ gallery[section][tile].T
            _keep_best(
                products, norms[section][tile], section.start + tile.start, best, rows, worst
            )
        return best, rows, worst

    found = parallel_map(search, [(group, section) for group in groups for section in sections])
    neighbours, farthest = [], []
    for _ in groups:
        best, rows, worst = zip(*(next(found) for _ in sections), strict=True)
        order = np.hstack(best).argsort(axis=1, kind="stable")[:, :count]
        neighbours.append(np.take_along_axis(np.hstack(rows), order, axis=1))
        farthest.append(np.max(worst, axis=0))
    found.close()  # type: ignore[attr-defined]
    return np.concatenate(neighbours), np.concatenate(farthest) + squared_norms(queries)


@kernel
def _keep_best(
    products: Floats, norms: Floats, first: int, best: Floats, rows: Indices, worst: Floats
) -> None:
    """Merge a tile into sorted lists. Distances leave out the query's own norm."""
    last = best.shape[1] - 1
    for query in range(len(products)):
        for start in range(0, len(norms), _STRIDE):
            line, offsets = products[query, start : start + _STRIDE], norms[start : start + _STRIDE]
            low, high, hits = best[query, last], worst[query], np.int32(0)
            for i in range(len(line)):  # This loop vectorises, and nearly always finds nothing.
                distance = line[i] + offsets[i]
                hits |= np.int32((distance < low) | (distance > high))
            for i in range(len(line) if hits else 0):
                distance, place = line[i] + offsets[i], last
                worst[query] = max(worst[query], distance)
                if distance < best[query, last]:
                    while place and best[query, place - 1] > distance:
                        best[query, place] = best[query, place - 1]
                        rows[query, place] = rows[query, place - 1]
                        place -= 1
                    best[query, place], rows[query, place] = distance, first + start + i
