"""Arrays that may be too large for memory, and walks over them that stay small."""

import math
import mmap
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from reid_core.errors import InputError
from reid_core.toolkit.parallel import runs

MAX_IN_MEMORY = 2 << 30
"""A larger array is mapped from a temporary file."""
BLOCK_BYTES = 256 << 20


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An empty array. A large one lives in a private file that goes when the process does."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MAX_IN_MEMORY:
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < size:
        raise InputError(
            f"This run needs {size / 1e9:.1f} GB of temporary space, which {folder} lacks. "
            "Point TMPDIR at a larger disk, or use narrower features."
        )
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))


def release(array: NDArray[Any]) -> None:
    """Let go of the pages of an array from `allocate`. Its contents stay in its file."""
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
        wholes = wholes or [allocate((count, *piece.shape[1:]), piece.dtype) for piece in pieces]
        for whole, piece in zip(wholes, pieces, strict=True):
            whole[start : start + len(piece)] = piece
            release(whole)
        start += len(pieces[0])
    return wholes


def column_blocks(matrix: NDArray[Any]) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Walk a matrix a few thousand columns at a time, with little of it in memory at once."""
    for columns in runs(matrix.shape[1], max(1, BLOCK_BYTES // (matrix.itemsize * len(matrix)))):
        yield columns, matrix[:, columns]
        release(matrix)


def unit_rows(matrix: NDArray[np.float32], length: float = 1.0) -> NDArray[np.float32]:
    """Scale each row to this length, in place. A row of zeros stays as it is."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    matrix *= length / np.where(norms > 0, norms, np.float32(1))
    return matrix
