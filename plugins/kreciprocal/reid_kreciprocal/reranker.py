"""The `kreciprocal` component."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from reid_core import Setting
from reid_core.contracts import Distances, Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.distances import squared_distances
from reid_core.toolkit.jit import kernel
from reid_kreciprocal.neighbours import nearest_in_pool, reciprocal_vectors


@dataclass
class KReciprocal:
    """Two images are close if they have the same mutual nearest neighbours.

    Queries and gallery form one pool, so each query's ranking depends on the other queries. It
    helps when people have many gallery images, and can hurt when they have one.
    """

    k1: Annotated[int, Setting("How many neighbours may be mutual.", at_least=1, at_most=200)] = 20
    k2: Annotated[
        int, Setting("How many neighbours' sets are averaged.", at_least=1, at_most=200)
    ] = 6
    blend: Annotated[
        float, Setting("λ, the original distance's share of the result.", at_least=0, at_most=1)
    ] = 0.3

    def rerank(self, query: Floats, gallery: Floats) -> Distances:
        pool = np.concatenate([query, gallery], dtype=np.float32)
        pool -= pool.mean(axis=0, dtype=np.float64).astype(np.float32)
        size = len(pool)
        neighbours, farthest = nearest_in_pool(pool, min(size, max(self.k1 + 1, self.k2)))
        vectors = reciprocal_vectors(pool, neighbours, farthest, self.k1)

        k2 = min(self.k2, size)
        shares = np.full(size * k2, 1 / k2, np.float32)
        average = csr_array(
            (shares, neighbours[:, :k2].ravel(), np.arange(size + 1) * k2), (size, size)
        )
        vectors = average @ vectors
        # By columns, the gallery lists the images that hold each neighbour.
        queries, holders = _arrays(vectors[: len(query)]), _arrays(vectors[len(query) :].T.tocsr())
        original = squared_distances(query, gallery)

        def block(rows: slice) -> Floats:
            distances = original(rows)
            first = rows.indices(len(query))[0]
            _blend(distances, first, farthest, self.blend, *queries, *holders)
            return distances

        return block


def _arrays(matrix: csr_array) -> tuple[Indices, Indices, Floats]:  # type: ignore[type-arg,unused-ignore]
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


@kernel
def _blend(
    distances: Floats,
    first: int,
    farthest: Floats,
    blend: float,
    query_starts: Indices,
    query_members: Indices,
    query_weights: Floats,
    holder_starts: Indices,
    holders: Indices,
    holder_weights: Floats,
) -> None:
    """Mix the Jaccard distance into a block of original distances, in place.

    A query's overlap with a gallery image is the sum of the smaller weights on their shared
    members. Walking each member's holders finds them all. Jaccard is 1 − overlap / (2 − overlap).
    """
    overlap = np.empty(distances.shape[1], np.float32)
    for row in range(len(distances)):
        query = first + row
        overlap[:] = 0
        for entry in range(query_starts[query], query_starts[query + 1]):
            member = query_members[entry]
            for other in range(holder_starts[member], holder_starts[member + 1]):
                overlap[holders[other]] += min(query_weights[entry], holder_weights[other])
        scale, rest = np.float32(blend / farthest[query]), np.float32(1 - blend)
        for column in range(len(overlap)):
            jaccard = np.float32(1) - overlap[column] / (np.float32(2) - overlap[column])
            distances[row, column] = rest * jaccard + scale * distances[row, column]
