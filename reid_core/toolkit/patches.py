"""The grid of 4×4 patches that local descriptors share."""

import math

from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.toolkit.jit import helper

HEIGHT, WIDTH, PATCH = 128, 64, 4
ROWS, COLUMNS = HEIGHT // PATCH, WIDTH // PATCH


@helper
def root(grid: Floats, length: int, normalise: bool) -> None:
    """Take signed square roots in place and, if asked, L1-normalise each run of `length` values."""
    values = grid.reshape(-1)
    for i in range(len(values)):
        values[i] = math.copysign(math.sqrt(abs(values[i])), values[i])
    if normalise:
        groups = grid.reshape(-1, length)
        for group in range(len(groups)):
            total = f32(1e-12)
            for i in range(length):
                total += abs(groups[group, i])
            for i in range(length):
                groups[group, i] *= f32(1) / total
