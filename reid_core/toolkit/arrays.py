"""Arrays that may be too large for memory, and walks over them that stay small."""

import math
import mmap
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.limits import MAX_IN_MEMORY, require_disk
from reid_core.toolkit.parallel import parallel_map, runs


def _allocate(count: int, pieces: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Room for `count` rows like each piece's. If that is much in all, it is in private files."""
    shapes = [((count, *piece.shape[1:]), piece.dtype) for piece in pieces]
    size = sum(math.prod(shape) * dtype.itemsize for shape, dtype in shapes)
    if size <= MAX_IN_MEMORY:
        return [np.empty(shape, dtype) for shape, dtype in shapes]
    require_disk(size, "This run")
    return [_mapped(shape, dtype) for shape, dtype in shapes]


def _mapped(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    with tempfile.TemporaryFile() as file:  # It goes when the array or the process does.
        file.truncate(size)
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))


def release(array: NDArray[Any]) -> None:
    """Let go of the pages of an array from `gather`. Its contents stay in its file."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if type(owner) is mmap.mmap and not isinstance(array, np.memmap) and hasattr(owner, "madvise"):
        owner.madvise(mmap.MADV_DONTNEED)


def gather(batches: Iterable[NDArray[Any]], count: int) -> NDArray[Any]:
    """Join batches that hold `count` rows in all."""
    return gather_each(([batch] for batch in batches), count)[0]


def gather_each(batches: Iterable[list[NDArray[Any]]], count: int) -> list[NDArray[Any]]:
    """Like `gather`, for several arrays that arrive side by side."""
    wholes: list[NDArray[Any]] = []
    start = 0
    for pieces in batches:
        wholes = wholes or _allocate(count, pieces)
        for whole, piece in zip(wholes, pieces, strict=True):
            whole[start : start + len(piece)] = piece
            release(whole)
        start += len(pieces[0])
    return wholes


def take_rows(matrix: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[Any]:
    """A copy of some rows, in memory."""
    taken = np.empty((len(rows), *matrix.shape[1:]), matrix.dtype)
    for run in runs(len(rows), 512):
        taken[run] = matrix[rows[run]]
        release(matrix)
    return taken


def sample_rows(total: int, count: int, seed: int = 0) -> NDArray[np.int64]:
    """At most `count` of `total` row numbers, drawn at random and put in order."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:count])


def map_rows(
    function: Callable[[NDArray[Any]], NDArray[Any]], matrix: NDArray[Any]
) -> NDArray[Any]:
    """Apply a function to a few hundred rows at a time, on all cores."""

    def apply(run: slice) -> NDArray[Any]:
        result = function(matrix[run])
        release(matrix)
        return result

    return gather(parallel_map(apply, runs(len(matrix), 512)), len(matrix))


def unit_rows(matrix: NDArray[np.float32], length: float = 1.0) -> NDArray[np.float32]:
    """Scale each row to this length, in place. A row of zeros stays as it is."""
    norms = np.sqrt(squared_norms(matrix))[:, None]
    matrix *= length / np.where(norms > 0, norms, np.float32(1))
    return matrix


def nearest_stripe(heights: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """For each height from 0 to 1, the nearest of `count` evenly spaced stripes. NaN stays NaN."""
    return np.ceil(heights * (count + 1) - 1.5).clip(0, count - 1)
