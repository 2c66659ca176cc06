"""Products of a large matrix with itself, a tile at a time and on all cores."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from reid_core.toolkit.arrays import release
from reid_core.toolkit.parallel import parallel_each, parallel_map, runs
from reid_core.toolkit.progress import task

_TILE = 1024
_BLOCK_VALUES, _BLOCK_COLUMNS = 64 << 20, 8192


def sum_of_squares(blocks: Iterable[NDArray[Any]], size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Σ B·Bᵀ over blocks of `size` rows. Only one triangle is multiplied out."""
    total = np.zeros((size, size), dtype)
    tiles = list(combinations_with_replacement(runs(size, _TILE), 2))

    def add(block: NDArray[Any]) -> None:
        def add_tile(tile: tuple[slice, slice]) -> None:
            total[tile] += block[tile[0]] @ block[tile[1]].T

        parallel_each(add_tile, tiles)

    for block in blocks:
        add(block)
    for rows, columns in tiles:
        if rows != columns:
            total[columns, rows] = total[rows, columns].T
    return total


def centred_gram(features: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The inner products of all pairs of rows, after removing their mean."""
    with task("Comparing training images", features.shape[1]) as advance:

        def blocks() -> Iterable[NDArray[Any]]:
            for _, block in _centred_blocks(features, dtype):
                yield block
                advance(block.shape[1])

        return sum_of_squares(blocks(), len(features), dtype)


def combine_rows(features: NDArray[Any], coefficients: NDArray[Any]) -> NDArray[np.float32]:
    """Xᵀ·A for centred X: turns directions found from `centred_gram` into feature weights."""
    combined = np.empty((features.shape[1], coefficients.shape[1]), np.float32)
    for columns, block in _centred_blocks(features, coefficients.dtype):
        np.matmul(block.T, coefficients, out=combined[columns])
    return combined


def leading_axes(symmetric: NDArray[Any], count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The largest eigenvectors and eigenvalues, without those that are rounding noise."""
    from scipy.linalg import eigh

    size = len(symmetric)
    few: Any = (
        {"subset_by_index": (size - count, size - 1)} if 5 * count < size else {"driver": "evd"}
    )
    values, vectors = eigh(symmetric, check_finite=False, **few)
    values, vectors = values[::-1][:count], vectors[:, ::-1]
    kept = max(1, np.count_nonzero(values > 1e-6 * values[0]))
    return np.ascontiguousarray(vectors[:, :kept]), values[:kept].clip(1e-20)


def principal_axes(features: NDArray[Any], count: int) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """The orthonormal directions of greatest variance, as columns, and the variance along each."""
    axes, squares = leading_axes(centred_gram(features, np.float32), count)
    return combine_rows(features, axes / np.sqrt(squares)), squares / len(features)


def _centred_blocks(matrix: NDArray[Any], dtype: DTypeLike) -> Iterator[tuple[slice, NDArray[Any]]]:
    """A few thousand columns at a time, less their means. Each block overwrites the last."""
    count, width = matrix.shape
    buffer = np.empty((count, min(width, _BLOCK_COLUMNS, max(1, _BLOCK_VALUES // count))), dtype)

    def copy(source: NDArray[Any], block: NDArray[Any], rows: slice) -> NDArray[Any]:
        block[rows] = source[rows]
        release(matrix)  # Touching part of a mapped row maps all of it.
        return block[rows].sum(axis=0, dtype=np.float64)

    for columns in runs(width, buffer.shape[1]):
        source = matrix[:, columns]
        block = buffer[:, : source.shape[1]]
        totals: Any = sum(parallel_map(partial(copy, source, block), runs(count, 128)))
        block -= (totals / count).astype(dtype)
        yield columns, block
