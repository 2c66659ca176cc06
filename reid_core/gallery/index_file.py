"""A FAISS index beside a large gallery. It only proposes candidates, and can always be rebuilt."""

import json
import re
import secrets
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.data.outputs import replacing
from reid_core.errors import InputError, import_extra
from reid_core.gallery.gallery_file import GalleryFile
from reid_core.gallery.store import Store
from reid_core.gallery.vectors import count_after, of_all
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.neighbours import nearest
from reid_core.toolkit.parallel import jobs, runs

WORTHWHILE = 200_000
"""`add` builds an index for a gallery of this many images, if FAISS is installed."""
RECALL, PROBE_QUERIES = 0.996, 1_000
SPARE, MAX_SPARE = 60, 3_840
"""Extra candidates, which make up for the index's two bits for each value."""
CODES = 16
"""Of each pair of values. It takes as many samples to learn them."""
_NAME = re.compile(r"(?P<gallery>.+)\.(?P<token>[0-9a-f]{16})\.faiss(?:\.\w+\.partial)?", re.DOTALL)


def is_available() -> bool:
    return find_spec("faiss") is not None


def is_due(file: GalleryFile) -> bool:
    total = count_after(file)
    if total < WORTHWHILE or not is_available():
        return False
    return 20 * count_after(file, current(file)[1]) > total


def current(file: GalleryFile) -> tuple[Path | None, int]:
    """The index's file, if there is one, and the last id that it holds.

    The gallery holds its token, so an index that it does not name is never used.
    """
    token, last = _named(file)
    found = (path for path in _nearby(file) if path.name.endswith(f".{token}.faiss"))
    path = next(found, None) if token else None
    return path, last if path else 0


def build(store: Store) -> Path:
    token, place = secrets.token_hex(8), store.path.resolve()
    path = place.with_name(f"{place.name}.{token}.faiss")
    with store.writing() as file:  # First, so that erasure finds it even if this is killed.
        file.note("indexes", json.dumps(_folders(file) | {token: str(path.parent)}))
    with store.reading() as file:
        (ids, vectors), epoch = of_all(file), file.fact("epoch")
        calibration = store.model_in(file).calibration
    if not len(ids):
        raise InputError(f"{store.path} is empty, so there is nothing to index.")
    _write(path, ids, vectors, calibration.embeddings if calibration else None)
    try:
        with store.writing() as file:
            if file.fact("epoch") != epoch or not path.exists():
                raise OSError("The gallery changed while its index was built. Build it again.")
            discard(file, but=path)
            file.note("indexes", json.dumps({token: str(path.parent)}))
            file.note("index", json.dumps([token, int(ids[-1])]))
            file.renew("stamp")
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path


def discard(file: GalleryFile, but: Path | None = None) -> bool:
    """Delete every index of this gallery, finished or not, whatever it was called at the time.

    Return whether it had one in use.
    """
    in_use = _named(file)[0]
    tokens, names = {in_use, *_folders(file)}, {file.path.name, file.path.resolve().name}
    for path in _nearby(file):
        written = path.name.removeprefix(".") if path.suffix == ".partial" else path.name
        name = _NAME.fullmatch(written)
        if name and path != but and (name["token"] in tokens or name["gallery"] in names):
            namesake = path.with_name(name["gallery"])
            if not _serves_a_copy(name["token"], namesake, file.path):
                path.unlink(missing_ok=True)
    file.note("index", None)
    file.note("indexes", None)
    return bool(in_use)


def _named(file: GalleryFile) -> tuple[str | None, int]:
    return json.loads(file.fact("index") or "[null, 0]")


def _folders(file: GalleryFile) -> dict[str, str]:
    """Where each index that may still exist was built, by its token."""
    return json.loads(file.fact("indexes") or "{}")


def _nearby(file: GalleryFile) -> list[Path]:
    folders = {file.path.resolve().parent, file.path.parent.resolve()}
    folders |= {Path(folder) for folder in _folders(file).values()}
    return [path for folder in sorted(folders) for path in folder.glob("*.faiss*")]


def _serves_a_copy(token: str, namesake: Path, gallery: Path) -> bool:
    """A copy of a gallery names the original's index, which is not the copy's to delete."""
    with suppress(OSError, InputError):
        if not namesake.samefile(gallery):
            with closing(GalleryFile(namesake, patience=1)) as other, other.transaction():
                return bool(other.version) and _named(other)[0] == token
    return False


def _write(path: Path, ids: Indices, vectors: Floats, strangers: Floats | None) -> None:
    """An inverted file of short codes, which looks in as few lists as find the true ten nearest.

    Lists alone prune little, since embeddings fill many dimensions. The codes make scanning cheap.
    """
    faiss, rng = _faiss(), np.random.default_rng(0)
    lists = max(1, min(int(len(ids) ** 0.5), len(ids) // 40))
    wanted = max(CODES, min(len(ids), max(1_000, 40 * lists)))
    sample = _in_pairs(vectors[rng.integers(len(ids), size=wanted)])
    index = faiss.index_factory(sample.shape[1], f"IVF{lists},PQ{sample.shape[1] // 2}x4fs")
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1  # Or it warns.
    index.train(sample)
    for run in runs(len(ids), 65_536):
        index.add_with_ids(_in_pairs(vectors[run]), ids[run])

    # Strangers are the hardest queries, since no cluster of their own is waiting.
    probes = vectors if strangers is None else strangers
    probes = probes[rng.permutation(len(probes))[:PROBE_QUERIES]]
    truth = ids[nearest(probes, vectors, squared_norms(vectors), 10)[0]]

    def is_enough(spare: int) -> bool:
        found = Index(index, spare).candidates(probes, 10)
        return (truth[:, :, None] == found[:, None]).any(axis=2).mean() >= RECALL

    spare = SPARE
    while not is_enough(spare):
        if index.nprobe < lists:
            index.nprobe = min(lists, int(index.nprobe * 1.4) + 1)
        elif spare < MAX_SPARE:  # Every list was scanned, so it is the codes that are too coarse.
            spare *= 2
        else:
            break
    with replacing(path) as partial, partial.open("r+b") as stream:
        # FAISS cannot open every path that Python can.
        faiss.write_index(index, faiss.PyCallbackIOWriter(stream.write))
        stream.write(spare.to_bytes(2))


def _in_pairs(vectors: Floats) -> Floats:
    return np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors


@dataclass(frozen=True)
class Index:
    _index: Any
    _spare: int

    @classmethod
    def open(cls, path: Path) -> Index | None:
        if not (path.is_file() and is_available()):
            return None
        faiss = _faiss()
        try:
            with path.open("rb") as stream:
                index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))
                return cls(index, int.from_bytes(stream.read(2)) or SPARE)
        except RuntimeError, OSError:  # Damaged. Exact search still gives the right answer.
            return None

    def candidates(self, queries: Floats, count: int) -> Indices:
        return self._index.search(_in_pairs(queries), 2 * count + self._spare)[1]


def _faiss() -> Any:
    faiss = import_extra("faiss", "faiss", "An index")
    faiss.omp_set_num_threads(jobs())
    return faiss
