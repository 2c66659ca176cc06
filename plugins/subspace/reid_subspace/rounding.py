"""Projections in 8 bits. A few rows spend their time fetching the weights, and not multiplying."""

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.jit import kernel

Levels = NDArray[np.int8]


def project(features: Floats, columns: Indices | None, levels: Levels, steps: Floats) -> Floats:
    """`features[:, columns] @ (levels.T * steps)`."""
    rows = np.ascontiguousarray(features, np.float32)
    if columns is not None:
        rows = _take(rows, columns)
    if rows.shape[1] != levels.shape[1]:  # The kernel would read past the end.
        raise ValueError(f"Expected {levels.shape[1]} features, not {rows.shape[1]}.")
    return _products(rows, levels) * steps


@kernel
def _take(rows: Floats, columns: Indices) -> Floats:
    """It checks each column once, where NumPy's does so for every row."""
    lowest = highest = 0
    for i in range(len(columns)):
        lowest, highest = min(lowest, columns[i]), max(highest, columns[i])
    if lowest < 0 or highest >= rows.shape[1]:
        raise IndexError("A projection asks for a feature that is not there.")
    taken = np.empty((len(rows), len(columns)), np.float32)
    for n in range(len(rows)):
        for i in range(len(columns)):
            taken[n, i] = rows[n, np.uint64(columns[i])]
    return taken


@kernel
def _products(rows: Floats, levels: Levels) -> Floats:
    """Four directions meet two rows at a time, to share reads. The last of each may be repeated."""
    products, last = np.empty((len(rows), len(levels)), np.float32), len(levels) - 1
    for a in range(0, len(levels), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for m in range(0, len(rows), 2):
            n = min(m + 1, len(rows) - 1)
            ma = mb = mc = md = na = nb = nc = nd = np.float32(0)
            for i in range(rows.shape[1]):
                ma, na = ma + rows[m, i] * levels[a, i], na + rows[n, i] * levels[a, i]
                mb, nb = mb + rows[m, i] * levels[b, i], nb + rows[n, i] * levels[b, i]
                mc, nc = mc + rows[m, i] * levels[c, i], nc + rows[n, i] * levels[c, i]
                md, nd = md + rows[m, i] * levels[d, i], nd + rows[n, i] * levels[d, i]
            products[m, a], products[m, b], products[m, c], products[m, d] = ma, mb, mc, md
            products[n, a], products[n, b], products[n, c], products[n, d] = na, nb, nc, nd
    return products
