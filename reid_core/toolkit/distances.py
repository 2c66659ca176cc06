"""Squared Euclidean distances in which equal distances come out equal."""

import numpy as np

from reid_core.contracts import Distances, Floats
from reid_core.toolkit.parallel import runs


def query_runs(queries: int, gallery: int) -> list[slice]:
    """Runs of queries whose distances take about 32 MB."""
    return runs(queries, int(np.clip(8_000_000 // max(gallery, 1), 64, 512)))


def squared_distances(query: Floats, gallery: Floats) -> Distances:
    """Computed in float64 and then rounded, so that rounding noise cannot break a tie."""
    centre = gallery.mean(axis=0, dtype=np.float64)
    pieces = runs(len(gallery), int(np.clip(4_000_000 // gallery.shape[1], 64, 1024)))
    gallery_norms = np.concatenate([squared_norms(gallery[piece] - centre) for piece in pieces])

    def block(rows: slice) -> Floats:
        queries = query[rows] - centre
        query_norms = squared_norms(queries)[:, None]
        queries *= -2
        distances = np.empty((len(queries), len(gallery)), np.float32)
        for piece in pieces:
            products = queries @ (gallery[piece] - centre).T
            products += query_norms
            np.add(products, gallery_norms[piece], out=distances[:, piece], casting="same_kind")
        # Between identical vectors only noise is left, which rounding does not remove.
        distances[distances < (1e-12 * query_norms).astype(np.float32)] = 0
        return distances

    return block


def rough_distances(a: Floats, b: Floats) -> Floats:
    """All the squared distances at once and in float32, for when ties do not matter."""
    distances = (-2 * a) @ b.T
    distances += squared_norms(a)[:, None]
    distances += squared_norms(b)
    return distances


def squared_norms(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors)
