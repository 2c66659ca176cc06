"""Projections in 8 bits. A few rows spend their time fetching the weights, and not multiplying."""

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.jit import helper, kernel

Levels = NDArray[np.int8]


def project(features: Floats, columns: Indices | None, levels: Levels, steps: Floats) -> Floats:
    """`features[:, columns] @ (levels.T * steps)`."""
    return _project(np.ascontiguousarray(features, np.float32), columns, levels, steps)


@kernel
def _project(features: Floats, columns: Indices | None, levels: Levels, steps: Floats) -> Floats:
    rows = features if columns is None else _take(features, columns)
    if rows.shape[1] != levels.shape[1]:
        raise ValueError("A projection was given the wrong number of features.")
    products = np.empty((len(rows), len(levels)), np.float32)
    for first in range(0, len(levels), 4):  # Four directions at a time share each read of a row.
        for n in range(0, len(rows) - 1, 2):
            _two_rows(rows[n], rows[n + 1], levels, first, products[n], products[n + 1])
        if len(rows) % 2:
            _one_row(rows[-1], levels, first, products[-1])
    products *= steps
    return products


@helper
def _take(rows: Floats, columns: Indices) -> Floats:
    taken = np.empty((len(rows), len(columns)), np.float32)
    for n in range(len(rows)):
        for i in range(len(columns)):
            if np.uint64(columns[i]) >= rows.shape[1]:
                raise IndexError("A projection asks for a feature that is not there.")
            taken[n, i] = rows[n, np.uint64(columns[i])]
    return taken


@helper
def _four(first: int, levels: Levels) -> tuple[int, int, int, int]:
    """The last direction is repeated if they run out."""
    last = len(levels) - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@helper
def _one_row(x: Floats, levels: Levels, first: int, x_out: Floats) -> None:
    a, b, c, d = _four(first, levels)
    xa = xb = xc = xd = np.float32(0)
    for i in range(len(x)):
        xa, xb = xa + x[i] * levels[a, i], xb + x[i] * levels[b, i]
        xc, xd = xc + x[i] * levels[c, i], xd + x[i] * levels[d, i]
    x_out[a], x_out[b], x_out[c], x_out[d] = xa, xb, xc, xd


@helper
def _two_rows(
    x: Floats, y: Floats, levels: Levels, first: int, x_out: Floats, y_out: Floats
) -> None:
    a, b, c, d = _four(first, levels)
    xa = xb = xc = xd = ya = yb = yc = yd = np.float32(0)
    for i in range(len(x)):
        xa, ya = xa + x[i] * levels[a, i], ya + y[i] * levels[a, i]
        xb, yb = xb + x[i] * levels[b, i], yb + y[i] * levels[b, i]
        xc, yc = xc + x[i] * levels[c, i], yc + y[i] * levels[c, i]
        xd, yd = xd + x[i] * levels[d, i], yd + y[i] * levels[d, i]
    x_out[a], x_out[b], x_out[c], x_out[d] = xa, xb, xc, xd
    y_out[a], y_out[b], y_out[c], y_out[d] = ya, yb, yc, yd
