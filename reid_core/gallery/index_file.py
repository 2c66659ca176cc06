"""A FAISS index beside a large gallery. It only proposes candidates, and can always be rebuilt."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.data.outputs import replacing
from reid_core.errors import import_extra
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.neighbours import nearest
from reid_core.toolkit.parallel import jobs, runs

WORTHWHILE = 200_000
"""`add` builds an index for a gallery of this many images, if FAISS is installed."""
RECALL, PROBE_QUERIES = 0.996, 1_000
SPARE = 60
"""Extra candidates, which make up for the index's two bits for each value."""


def is_available() -> bool:
    return find_spec("faiss") is not None


def files(gallery: Path) -> list[Path]:
    """Every index of a gallery, finished or not."""
    own = (f"{gallery.name}.", f".{gallery.name}.")
    return [
        file
        for file in gallery.parent.iterdir()
        if file.name.startswith(own) and _is_index(file.name.lstrip("."), gallery.name.lstrip("."))
    ]


def _is_index(name: str, gallery: str) -> bool:
    token, _, rest = name.removeprefix(f"{gallery}.").partition(".")
    return len(token) == 16 and (
        rest == "faiss" or (rest.startswith("faiss.") and rest.endswith(".partial"))
    )


def location(gallery: Path, token: str) -> Path:
    """The gallery holds the token, so an index that it does not name is never used."""
    return gallery.with_name(f"{gallery.name}.{token}.faiss")


def build(path: Path, ids: Indices, vectors: Floats, strangers: Floats | None) -> None:
    """An inverted file of short codes, which looks in as few lists as find the true ten nearest.

    Lists alone prune little, since embeddings fill many dimensions. The codes make scanning cheap.
    """
    faiss, rng = _faiss(), np.random.default_rng(0)
    lists = max(1, min(int(len(ids) ** 0.5), len(ids) // 40))
    sample = _in_pairs(vectors[rng.integers(len(ids), size=max(1_000, 40 * lists))])
    index = faiss.index_factory(sample.shape[1], f"IVF{lists},PQ{sample.shape[1] // 2}x4fs")
    index.train(sample)
    for run in runs(len(ids), 65_536):
        index.add_with_ids(_in_pairs(vectors[run]), ids[run])

    # Strangers are the hardest queries, since no cluster of their own is waiting.
    probes = vectors if strangers is None else strangers
    probes = probes[rng.permutation(len(probes))[:PROBE_QUERIES]]
    truth = ids[nearest(probes, vectors, squared_norms(vectors), 10)[0]]
    while index.nprobe < lists:
        found = Index(index).candidates(probes, 10)
        if (truth[:, :, None] == found[:, None]).any(axis=2).mean() >= RECALL:
            break
        index.nprobe = min(lists, int(index.nprobe * 1.4) + 1)
    with replacing(path) as partial:
        faiss.write_index(index, str(partial))


def _in_pairs(vectors: Floats) -> Floats:
    return np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors


@dataclass(frozen=True)
class Index:
    _index: Any

    @classmethod
    def open(cls, path: Path) -> Index | None:
        if not (path.is_file() and is_available()):
            return None
        faiss = _faiss()
        try:
            return cls(faiss.read_index(str(path)))
        except RuntimeError:  # Damaged. Exact search still gives the right answer.
            return None

    def candidates(self, queries: Floats, count: int) -> Indices:
        return self._index.search(_in_pairs(queries), 2 * count + SPARE)[1]


def _faiss() -> Any:
    faiss = import_extra("faiss", "faiss", "An index")
    faiss.omp_set_num_threads(jobs())
    return faiss
