"""Projections in 8 bits. A few rows spend their time fetching the weights, and not multiplying."""

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats
from reid_core.toolkit.jit import kernel

Levels = NDArray[np.int8]


def project(features: Floats, levels: Levels, steps: Floats) -> Floats:
    """`features @ (levels.T * steps)`."""
    if features.shape[1] != levels.shape[1]:  # The kernel would read past the end.
        raise ValueError(f"Expected {levels.shape[1]} features, not {features.shape[1]}.")
    return _products(np.ascontiguousarray(features, np.float32), levels) * steps


@kernel
def _products(rows: Floats, levels: Levels) -> Floats:
    """Four directions at a time share each read of a row. The last may be repeated to fill four."""
    products, last = np.empty((len(rows), len(levels)), np.float32), len(levels) - 1
    for a in range(0, len(levels), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for n in range(len(rows)):
            along_a = along_b = along_c = along_d = np.float32(0)
            for i in range(rows.shape[1]):
                along_a += rows[n, i] * np.float32(levels[a, i])
                along_b += rows[n, i] * np.float32(levels[b, i])
                along_c += rows[n, i] * np.float32(levels[c, i])
                along_d += rows[n, i] * np.float32(levels[d, i])
            products[n, a], products[n, b] = along_a, along_b
            products[n, c], products[n, d] = along_c, along_d
    return products
