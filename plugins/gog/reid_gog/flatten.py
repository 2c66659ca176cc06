"""Flatten Gaussians into vectors through a matrix logarithm, eight at a time.

A Gaussian stands for the matrix P = [[Σ + μμᵀ, μ], [μᵀ, 1]]. P is too ill-conditioned for float32,
but its factor F = [[L, μ], [0, 1]], with Σ = LLᵀ, is not. Rotating F's columns until they are
orthogonal (one-sided Jacobi) leaves P = FFᵀ unchanged, and turns each column into an eigenvector
of P whose squared length is the eigenvalue.
"""

from typing import Any

import numpy as np

from reid_core.toolkit.jit import helper
from reid_gog.lanes import LANES, Lanes, any_above, as_lanes, copysign, fill, log, maximum, sqrt

OFF_DIAGONAL = 1.4142  # The authors' rounding of √2.
MAX_SWEEPS = 16
# Convergence is quadratic: a sweep that meets no larger cosine than this is the last one needed.
SETTLED_COSINE = 0.01


@helper
def workspace(size: int) -> tuple[Lanes, Lanes]:
    """Scratch space for `flatten`, for Gaussians of this many dimensions."""
    return (
        as_lanes(np.empty((size + 1, size + 1, LANES), np.float32)),
        as_lanes(np.empty((3, size + 1, LANES), np.float32)),
    )


@helper
def flatten(
    size: int,
    mean: Lanes,
    covariance: Lanes,
    min_trace: float,
    work: tuple[Lanes, Lanes],
    out: Lanes,
) -> None:
    """Write log P's upper triangle, row by row. Only the covariance's upper triangle is read."""
    columns, scratch = work
    _factor(size, mean, covariance, min_trace, columns)
    _orthogonalise(size + 1, columns, scratch)
    _logarithm(size + 1, columns, scratch, out)


@helper
def _factor(size: int, mean: Lanes, covariance: Lanes, min_trace: float, columns: Lanes) -> None:
    trace = fill(0)
    for i in range(size):
        trace += covariance[i, i]
    ridge = maximum(trace, min_trace) * 0.001
    for j in range(size):
        pivot = covariance[j, j] + ridge
        for k in range(j):
            pivot -= columns[k, j] * columns[k, j]
            columns[j, k] = fill(0)
        columns[j, j] = sqrt(maximum(pivot, ridge))
        inverse = 1 / columns[j, j]
        for i in range(j + 1, size):
            entry = covariance[j, i]
            for k in range(j):
                entry -= columns[k, i] * columns[k, j]
            columns[j, i] = entry * inverse
        columns[j, size] = fill(0)
        columns[size, j] = mean[j]
    columns[size, size] = fill(1)


@helper
def _dot(n: int, columns: Lanes, p: int, q: int) -> Lanes:
    even = odd = fill(0)  # Two sums halve the chain of dependent additions.
    for k in range(n // 2):
        even += columns[p, 2 * k] * columns[q, 2 * k]
        odd += columns[p, 2 * k + 1] * columns[q, 2 * k + 1]
    if n % 2:
        even += columns[p, n - 1] * columns[q, n - 1]
    return even + odd


@helper
def _round_robin(n: int, turn: int, pair: int) -> tuple[Any, Any]:
    """Two columns, such that over all turns each meets every other once. Unsigned index faster."""
    circle = n - 1 + n % 2
    ahead, behind = turn + pair + 1, turn - pair - 1
    if 2 * pair + 1 == circle:  # With an even number, the last column meets the one left over.
        return np.uint64(turn), np.uint64(circle)
    return np.uint64(ahead - circle * (ahead >= circle)), np.uint64(behind + circle * (behind < 0))


@helper
def _orthogonalise(n: int, columns: Lanes, scratch: Lanes) -> None:
    lengths, cosines, sines = 0, 1, 2
    for _ in range(MAX_SWEEPS):
        for p in range(n):
            scratch[lengths, p] = _dot(n, columns, p, p)
        unsettled = False
        # The pairs of one round share no column, so their slow square roots can overlap.
        for turn in range(n - 1 + n % 2):
            for pair in range(n // 2):
                p, q = _round_robin(n, turn, pair)
                scratch[sines, pair] = _dot(n, columns, p, q)
            for pair in range(n // 2):
                p, q = _round_robin(n, turn, pair)
                a, b, dot = scratch[lengths, p], scratch[lengths, q], scratch[sines, pair]
                unsettled |= any_above(dot * dot, a * b * SETTLED_COSINE**2)
                gap = (b - a) * 0.5
                tangent = dot / (gap + copysign(sqrt(gap * gap + dot * dot + 1e-36), gap))
                scratch[cosines, pair] = cosine = 1 / sqrt(tangent * tangent + 1)
                scratch[sines, pair] = cosine * tangent
                scratch[lengths, p] = a - tangent * dot
                scratch[lengths, q] = b + tangent * dot
            for pair in range(n // 2):
                p, q = _round_robin(n, turn, pair)
                cosine, sine = scratch[cosines, pair], scratch[sines, pair]
                for k in range(n):
                    x, y = columns[p, k], columns[q, k]
                    columns[p, k] = cosine * x - sine * y
                    columns[q, k] = sine * x + cosine * y
        if not unsettled:
            break


@helper
def _logarithm(n: int, columns: Lanes, scratch: Lanes, out: Lanes) -> None:
    eigenvalues, weights, row = 0, 1, 2
    total = fill(0)
    for p in range(n):
        scratch[eigenvalues, p] = _dot(n, columns, p, p)
        scratch[weights, p] = log(scratch[eigenvalues, p])
        total += scratch[weights, p]
    for p in range(n):  # Centring the logarithms scales P to determinant one.
        scratch[weights, p] = (scratch[weights, p] - total / n) / scratch[eigenvalues, p]
    position = 0
    for i in range(n):
        for p in range(n):
            scratch[row, p] = scratch[weights, p] * columns[p, i]
        for j in range(i, n):
            entry = fill(0)
            for p in range(n):
                entry += scratch[row, p] * columns[p, j]
            out[position] = entry if i == j else entry * OFF_DIAGONAL
            position += 1
