"""Embeddings, to and from the file's little-endian blobs."""

from collections.abc import Iterable
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed


def to_blob(vector: NDArray[np.floating]) -> bytes:
    return vector.astype("<f4", copy=False).tobytes()


def from_blobs(blobs: Iterable[bytes], width: int) -> Floats:
    return np.frombuffer(b"".join(blobs), "<f4").reshape(-1, width)


def width_of(file: GalleryFile) -> int:
    return (file.one("SELECT length(vector) FROM embeddings LIMIT 1") or 4) // 4


def count_after(file: GalleryFile, after: int = 0) -> int:
    return file.one("SELECT count(*) FROM images WHERE id > ?", after)


def read(rows: Iterable[tuple[int, bytes]], most: int, width: int) -> tuple[Indices, Floats]:
    """Copy rows of id and blob into arrays, never holding many at once."""
    ids, vectors, done = np.empty(most, np.int64), np.empty((most, width), np.float32), 0
    for batch in batched(rows, 256, strict=False):
        run = slice(done, done := done + len(batch))
        ids[run], blobs = zip(*batch, strict=True)
        vectors[run] = from_blobs(blobs, width)
    return ids[:done], vectors[:done]


def of_all(file: GalleryFile, after: int = 0) -> tuple[Indices, Floats]:
    """The ids, in order, and the vectors of the images whose ids are above `after`."""
    rows = file.run("SELECT id, vector FROM embeddings WHERE id > ? ORDER BY id", after)
    return read(rows, count_after(file, after), width_of(file))


def of_images(file: GalleryFile, images: Indices | list[int], width: int) -> tuple[Indices, Floats]:
    """The ids, in order, and the vectors of those of these images that exist."""
    query = f"SELECT id, vector FROM embeddings WHERE id {AMONG} ORDER BY id"
    return read(file.run(query, listed(images)), len(images), width)
