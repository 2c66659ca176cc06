"""Races from features to answers."""

import runpy
from functools import partial
from importlib.metadata import distribution

import numpy as np
import scipy.linalg

from benchmarks import inputs
from benchmarks.harness import Race, Work
from reid_cmc.evaluator import Cmc
from reid_core.contracts import Floats, Labels
from reid_core.toolkit.distances import query_runs, rough_distances, squared_norms
from reid_core.toolkit.neighbours import nearest
from reid_core.toolkit.parallel import parallel_each
from reid_kreciprocal.reranker import KReciprocal
from reid_xqda.metric import Xqda

QUERIES, GALLERY, PEOPLE = 3_368, 15_913, 750


def xqda(ours: bool) -> Work:
    features, labels = inputs.embeddings(5_000, 300, 27_622)
    labels = Labels(labels.identities, labels.cameras % 2, labels.images)
    return partial(Xqda(1e-3).fit if ours else _authors_xqda, features, labels)


def _authors_xqda(features: Floats, labels: Labels) -> Floats:
    """Liao's route for two views, in float64: QR, both covariances, then a dense decomposition."""
    basis, triangle = scipy.linalg.qr(features.T.astype(float), mode="economic")
    points, people = triangle.T, np.eye(labels.identities.max() + 1)[labels.identities]
    (x, of_x), (z, of_z) = (
        (points[labels.cameras == c], people[labels.cameras == c]) for c in (0, 1)
    )
    x_weighted, z_weighted = (
        x * np.sqrt(of_x @ of_z.sum(0))[:, None],
        z * np.sqrt(of_z @ of_x.sum(0))[:, None],
    )
    crossed = (of_x.T @ x).T @ (of_z.T @ z)
    intra = x_weighted.T @ x_weighted + z_weighted.T @ z_weighted - crossed - crossed.T
    crossed = np.outer(x.sum(0), z.sum(0))
    extra = len(z) * (x.T @ x) + len(x) * (z.T @ z) - crossed - crossed.T - intra
    same = of_x.sum(0) @ of_z.sum(0)
    intra = intra / same + 1e-3 * np.eye(len(intra))
    vectors, ratios, _ = scipy.linalg.svd(
        scipy.linalg.solve(intra, extra / (len(x) * len(z) - same))
    )
    return basis @ vectors[:, ratios > 1]


def _market() -> tuple[Floats, Floats, Labels, Labels]:
    vectors, labels = inputs.embeddings(QUERIES + GALLERY, PEOPLE, 128)
    return vectors[:QUERIES], vectors[QUERIES:], labels[:QUERIES], labels[QUERIES:]


def scoring(ours: bool) -> Work:
    query, gallery, *labels = _market()
    matrix = rough_distances(query, gallery)
    if ours:
        return partial(Cmc().evaluate, matrix.__getitem__, *labels, np.random.default_rng(0))
    return partial(np.argsort, matrix, axis=1)


def reranking(ours: bool) -> Work:
    """Both start from embeddings."""
    query, gallery, _, _ = _market()
    if ours:
        return lambda: parallel_each(
            KReciprocal().rerank(query, gallery), query_runs(QUERIES, GALLERY)
        )
    # Its package imports all of its training code, which this one file does not need.
    file = next(f for f in distribution("torchreid").files or () if f.name == "rerank.py")
    theirs = runpy.run_path(str(file.locate()))["re_ranking"]
    pairs = (query, gallery), (query, query), (gallery, gallery)
    return lambda: theirs(*(rough_distances(*pair) for pair in pairs))


def exact_search(ours: bool) -> Work:
    vectors, _ = inputs.embeddings(1_001_000, 100_000, 256)
    queries, gallery = vectors[:1_000], vectors[1_000:]
    if ours:
        return partial(nearest, queries, gallery, squared_norms(gallery), 10)
    import faiss

    index = faiss.IndexFlatL2(256)
    index.add(gallery)
    return partial(index.search, queries, 10)


RACES = {
    name: Race(partial(side, True), partial(side, False), against, items, threads)
    for name, side, against, items, threads in (
        ("xqda", xqda, "the authors' route in SciPy", 1, None),
        ("scoring", scoring, "`numpy.argsort` alone", 1, 1),
        ("reranking", reranking, "torchreid's `re_ranking`", 1, None),
        ("search", exact_search, "FAISS's flat index", 1_000, None),
    )
}
