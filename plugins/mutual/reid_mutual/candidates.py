"""For each track, the few others that could be the same person."""

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Numbers
from reid_core.toolkit.arrays import sample_rows
from reid_core.toolkit.neighbours import nearest
from reid_core.toolkit.parallel import parallel_map, runs
from reid_mutual.metric import pool

COUNT = 96
CELL, PROBES = 500, 16
"""A large site is cut into cells of about this many tracks, and each track searches a few."""
EXACT = CELL * PROBES
PERIOD, RECENT = 1_000, 32
"""There, a track also gets this many candidates from the tracks around it in time."""


def find(embeddings: Floats, starts: Numbers, count: int = COUNT) -> tuple[Indices, Floats]:
    """Other tracks and their cosine similarities. A place that is not filled has −2."""
    if len(embeddings) <= EXACT:
        found = _nearest(embeddings, embeddings, count + 1)
    elif np.isfinite(starts).any():
        found = np.hstack([_in_cells(embeddings, count + 1), _around(embeddings, starts)])
    else:
        found = _in_cells(embeddings, count + 1)
    found.sort(axis=1)
    similarities = _similarities(embeddings, embeddings, found)
    repeated = np.diff(found, axis=1, prepend=-1) == 0
    similarities[repeated | (found == np.arange(len(found))[:, None])] = -2
    return best(found, similarities, min(count, len(found) - 1))


def best(tracks: Indices, scores: Floats, count: int) -> tuple[Indices, Floats]:
    """The highest scores of each row, in order, and their tracks."""
    order = np.argsort(-scores, axis=1)[:, :count]
    return np.take_along_axis(tracks, order, 1), np.take_along_axis(scores, order, 1)


def _nearest(queries: Floats, gallery: Floats, count: int) -> Indices:
    return nearest(queries, gallery, np.ones(len(gallery), np.float32), count)[0]


def _similarities(queries: Floats, gallery: Floats, found: Indices) -> Floats:
    def measure(run: slice) -> Floats:
        return np.matvec(gallery[found[run]], queries[run])

    return np.concatenate(list(parallel_map(measure, runs(len(found), 128))))


def _in_cells(embeddings: Floats, count: int) -> Indices:
    centres = embeddings[sample_rows(len(embeddings), len(embeddings) // CELL)]
    for _ in range(3):  # k-means
        centres = pool(embeddings, _nearest(embeddings, centres, 1)[:, 0])
    probes = _nearest(embeddings, centres, PROBES)
    found = np.repeat(np.arange(len(embeddings))[:, None], count, axis=1)
    scores = np.full(found.shape, -2, np.float32)
    for cell in np.unique(probes[:, 0]):
        inside = np.flatnonzero(probes[:, 0] == cell)
        visitors = np.flatnonzero((probes == cell).any(axis=1))
        for piece in np.array_split(inside, -(-len(inside) // (4 * CELL))):
            for run in runs(len(visitors), EXACT):
                rows = visitors[run]
                both = np.hstack([scores[rows], embeddings[rows] @ embeddings[piece].T])
                top = np.argpartition(both, -count, axis=1)[:, -count:]
                old = np.take_along_axis(found[rows], top.clip(max=count - 1), 1)
                found[rows] = np.where(top < count, old, piece[(top - count).clip(0)])
                scores[rows] = np.take_along_axis(both, top, 1)
    return found


def _around(embeddings: Floats, starts: Numbers) -> Indices:
    order = np.argsort(starts, kind="stable")
    found = np.empty((len(order), RECENT), np.int64)
    for run in runs(len(order), PERIOD):
        window = order[max(0, run.start - PERIOD) : run.stop + PERIOD]
        found[order[run]] = window[_nearest(embeddings[order[run]], embeddings[window], RECENT)]
    return found
