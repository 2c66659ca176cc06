"""LGFV's first layer: the Fisher vector of every 3×3 window of a grid.

A window's patches touch few components, so its vector is mostly zeros. Only the blocks that are
not are ever formed, grouped by component so that each group meets its rows of the projection once.
"""

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.jit import helper, kernel
from reid_gfv.mixture import Mixture
from reid_gfv.vectors import signed_root

WINDOW = 3

Blocks = tuple[Floats, Indices, Indices, Floats]
"""The blocks, each one's window, where each component's start, and 1 / each window's norm."""


def average_windows(grids: Floats, mixture: Mixture, prune: float) -> Floats:
    """Each image's mean window vector."""
    return np.stack([_average(*_window_blocks(grid, mixture, prune)).ravel() for grid in grids])


def project_windows(grids: Floats, mixture: Mixture, prune: float, projection: Floats) -> Floats:
    """A grid of every window's vector times the projection."""
    by_component = projection.reshape(len(mixture.weights), -1, projection.shape[1])
    projected = [_project(*_window_blocks(grid, mixture, prune), by_component) for grid in grids]
    return np.reshape(projected, (len(grids), grids.shape[1] - WINDOW + 1, -1, projection.shape[1]))


def _window_blocks(grid: Floats, mixture: Mixture, prune: float) -> Blocks:
    posteriors = mixture.posteriors(mixture.powers(grid))
    scales = mixture.variances**-0.5, mixture.weights**-0.5
    return _blocks(
        np.require(grid, requirements=["C", "W"]), posteriors, f32(prune), mixture.means, *scales
    )


@helper
def _around(position: int, count: int) -> range:
    """The windows along one axis that hold this patch."""
    return range(max(0, position - WINDOW + 1), min(count, position + 1))


@kernel
def _blocks(
    grid: Floats,
    posteriors: Floats,
    prune: np.float32,
    means: Floats,
    inverse_sigmas: Floats,
    scales: Floats,
) -> Blocks:
    """From a grid (height, width, depth) and its posteriors (height, width, k).

    1. List, for each component, the patches whose posterior exceeds `prune`.
    2. Add each such patch's (u, v) to that component's block in the nine windows around it.
       `slots` says where each window's latest block is.
    3. Root the component's blocks, and add their squares to their windows' norms.
    """
    height, width, depth = grid.shape
    rows, columns = height - WINDOW + 1, width - WINDOW + 1
    touched = np.empty((len(means), height * width), np.int32)
    counts = np.zeros(len(means), np.int64)
    for patch in range(height * width):
        shares = posteriors[patch // width, patch % width]
        for k in range(len(means)):
            if shares[k] > prune:
                touched[k, counts[k]] = patch
                counts[k] += 1

    most = np.minimum(counts * WINDOW**2, rows * columns).sum()
    blocks, windows = np.empty((most, 2 * depth), f32), np.empty(most, np.int64)
    starts = np.zeros(len(means) + 1, np.int64)
    slots = np.full(rows * columns, -1)
    squares = np.zeros(rows * columns, f32)
    single = np.empty(2 * depth, f32)
    used = 0
    for k in range(len(means)):
        for patch in touched[k, : counts[k]]:
            y, x = patch // width, patch % width
            share = posteriors[y, x, k] * scales[k]
            for d in range(depth):
                z = (grid[y, x, d] - means[k, d]) * inverse_sigmas[k, d]
                single[d] = share * z
                single[np.uint64(depth + d)] = share * (z * z - f32(1)) * f32(0.5**0.5)
            for row in _around(y, rows):
                for column in _around(x, columns):
                    window = row * columns + column
                    if slots[window] < starts[k]:  # Its first patch in this component.
                        slots[window], windows[used] = used, window
                        for d in range(2 * depth):
                            blocks[used, d] = single[d]
                        used += 1
                    else:
                        slot = slots[window]
                        for d in range(2 * depth):
                            blocks[slot, d] += single[d]
        starts[k + 1] = used
        for slot in range(starts[k], used):
            total = f32(0)
            for d in range(2 * depth):
                total += abs(blocks[slot, d])
                blocks[slot, d] = signed_root(blocks[slot, d])
            squares[windows[slot]] += total
    return blocks, windows, starts, (f32(1) / np.sqrt(squares + f32(1e-30))).astype(f32)


@kernel
def _average(blocks: Floats, windows: Indices, starts: Indices, inverse_norms: Floats) -> Floats:
    average = np.zeros((len(starts) - 1, blocks.shape[1]), f32)
    for k in range(len(average)):
        for slot in range(starts[k], starts[k + 1]):
            scale = inverse_norms[windows[slot]] / f32(len(inverse_norms))
            for d in range(blocks.shape[1]):
                average[k, d] += scale * blocks[slot, d]
    return average


@kernel
def _project(
    blocks: Floats, windows: Indices, starts: Indices, inverse_norms: Floats, projection: Floats
) -> Floats:
    """(windows, dims): one product for each component, whose rows are added to their windows."""
    projected = np.zeros((len(inverse_norms), projection.shape[2]), f32)
    for k in range(len(projection)):
        products = blocks[starts[k] : starts[k + 1]] @ projection[k]
        for index in range(len(products)):
            window = windows[starts[k] + index]
            scale = inverse_norms[window]
            for d in range(products.shape[1]):
                projected[window, d] += scale * products[index, d]
    return projected
