"""Jobs far larger than the public benchmarks, on synthetic data."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import reid_core
from benchmarks import inputs, linking
from benchmarks.harness import best_time, reid
from reid_core import Gallery
from reid_core.gallery.gallery_file import GalleryFile
from reid_core.gallery.searching import Finder


def fit() -> None:
    data = "demo(identities=6500, cameras=5, images=4)"
    with TemporaryDirectory() as scratch:
        print("fit, 130,000 images:", reid("fit", data, "--no-cache", "-o", Path(scratch, "m")))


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
    """From a query's embedding to its ten matches. Queries are new images of enrolled people."""
    vectors, labels = inputs.embeddings(1_000_200, 50_000, 256, noise=0.8)
    queries = vectors[:200]
    model = reid_core.fit(
        "demo(identities=2)", "whosv2", "cosine(dims=256)", calibrate=False, cache=False
    )
    with TemporaryDirectory() as scratch:
        gallery, started = Gallery(Path(scratch, "people.db"), model), time.perf_counter()
        gallery.add(
            {"features": vectors[200:], "identity": labels.identities[200:], "model": model.id}
        )
        print(f"adding and indexing 1,000,000 × 256: {time.perf_counter() - started:.0f} s")
        with closing(GalleryFile(gallery.path)) as file, file.transaction():
            finders = Finder(file, exact=True), Finder(file)
            truth, found = (finder.matches(file, queries, 10) for finder in finders)
            slow, quick = (
                best_time(lambda f=f: [f.matches(file, query[None], 10) for query in queries[:50]])
                / 50
                for f in finders
            )
    recall = np.mean([len({*a} & {*b}) / 10 for a, b in zip(truth, found, strict=True)])
    print(
        f"one query: exact {1e3 * slow:.1f} ms, indexed {1e3 * quick:.2f} ms "
        f"({slow / quick:.0f}×) at recall@10 {recall:.3f}"
    )


def people() -> None:
    """What a page of a service asks of a gallery."""
    vectors, _ = inputs.embeddings(100_000, 10_000, 256)
    model = reid_core.fit(
        "demo(identities=2)", "whosv2", "cosine(dims=256)", calibrate=False, cache=False
    )
    rows = np.arange(len(vectors))
    labels = {"identity": rows // 10, "track": rows // 2, "camera": rows // 2 % 6, "time": rows}
    with TemporaryDirectory() as scratch:
        gallery, started = Gallery(Path(scratch, "people.db"), model), time.perf_counter()
        gallery.add({"features": vectors, "model": model.id, **labels})
        print(f"adding 10,000 people in 50,000 tracks: {time.perf_counter() - started:.1f} s")
        for name, work in {
            "the first page": gallery.people,
            "the last page": lambda: gallery.people(9_900),
            "names containing 77": lambda: gallery.people(containing="77"),
            "the overview": gallery.overview,
            "a timeline": lambda: gallery.show("5000"),
            "a merge and its undo": lambda: (gallery.merge("1", "2"), gallery.undo()),
        }.items():
            print(f"{name}: {1e3 * best_time(work, 1):.1f} ms")
        started = time.perf_counter()
        gallery.remove("1")
        print(f"erasing a person: {time.perf_counter() - started:.1f} s")


CHECKS = {"score": score, "search": search, "people": people, "fit": fit} | linking.AT_SCALE
