"""Jobs far larger than the public benchmarks, on synthetic data."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import inputs
from benchmarks.harness import best_time, reid
from reid_core.storage.index_file import Index, build
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.neighbours import nearest


def fit() -> None:
    for people in (1_300, 6_500):
        data = f"demo(identities={people}, cameras=5, images=4)"
        with TemporaryDirectory() as scratch:
            cost = reid("fit", data, "-f", "gog+whosv2", "--no-cache", "-o", Path(scratch, "m"))
        print(f"fit -f gog+whosv2, {20 * people:,} images: {cost}", flush=True)


def score() -> None:
    vectors, labels = inputs.embeddings(94_000, 3_000, 512, noise=2)
    arrays = {"features": vectors, "identity": labels.identities, "camera": labels.cameras}
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "e.npz")
        np.savez(file, **arrays, split=np.repeat(["query", "gallery"], [12_000, 82_000]))
        for options in ([], ["--rerank"]):
            print(
                "score 12,000 × 82,000 × 512", *options, reid("score", file, *options), flush=True
            )


def search() -> None:
    """The queries are new images of enrolled people, and not those that set the index's effort."""
    vectors, _ = inputs.embeddings(1_001_000, 50_000, 256, noise=0.8)
    queries, probes, gallery = vectors[:200], vectors[200:1_000], vectors[1_000:]
    exact = partial(nearest, gallery=gallery, norms=squared_norms(gallery), count=10)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "index.faiss")
        building = best_time(partial(build, path, np.arange(len(gallery)), gallery, probes))
        index = Index.open(path)
        assert index
        found = index.candidates(queries, 10)
        recall = (exact(queries)[0][:, :, None] == found[:, None]).any(axis=2).mean()
        slow, quick = (
            best_time(lambda one=one: [one(query[None]) for query in queries[:20]]) / 20
            for one in (exact, partial(index.candidates, count=10))
        )
    print(
        f"one query in 1,000,000 × 256: exact {1e3 * slow:.1f} ms, indexed {1e3 * quick:.2f} ms "
        f"({slow / quick:.0f}×) at recall@10 {recall:.3f}; built in {building:.0f} s"
    )


CHECKS = {"score": score, "search": search, "fit": fit}
