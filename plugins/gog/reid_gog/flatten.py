"""Flatten Gaussians into vectors through a matrix logarithm, eight at a time.

A Gaussian stands for the matrix P = [[Σ + μμᵀ, μ], [μᵀ, 1]]. P is too ill-conditioned for float32,
but its factor F = [[L, μ], [0, 1]], with Σ = LLᵀ, is not. Rotating F's columns until they are
orthogonal (one-sided Jacobi) leaves P = FFᵀ unchanged, and turns each column into an eigenvector
of P whose squared length is the eigenvalue.
"""

import numpy as np

from reid_core.toolkit.jit import helper
from reid_gog.lanes import LANES, Lanes, any_above, as_lanes, copysign, fill, log, maximum, sqrt

OFF_DIAGONAL = 1.4142  # The authors' rounding of √2.
MAX_SWEEPS = 16
# Convergence is quadratic: a sweep that meets no larger cosine than this is the last one needed.
SETTLED_COSINE = 0.005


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
def _orthogonalise(n: int, columns: Lanes, scratch: Lanes) -> None:
    lengths, cosines, sines = 0, 1, 2
    for _ in range(MAX_SWEEPS):
        for p in range(n):
            scratch[lengths, p] = _dot(n, columns, p, p)
        unsettled = False
        # Pairs with the same p + q share no column, so their slow square roots can overlap.
        for total in range(1, 2 * n - 2):
            first, stop = max(0, total - n + 1), (total + 1) // 2
            for p in range(first, stop):
                scratch[sines, p] = _dot(n, columns, p, total - p)
            for p in range(first, stop):
                a, b, dot = scratch[lengths, p], scratch[lengths, total - p], scratch[sines, p]
                unsettled |= any_above(dot * dot, a * b * SETTLED_COSINE**2)
                gap = (b - a) * 0.5
                tangent = dot / (gap + copysign(sqrt(gap * gap + dot * dot + 1e-36), gap))
                scratch[cosines, p] = cosine = 1 / sqrt(tangent * tangent + 1)
                scratch[sines, p] = cosine * tangent
                scratch[lengths, p] = a - tangent * dot
                scratch[lengths, total - p] = b + tangent * dot
            for p in range(first, stop):
                cosine, sine = scratch[cosines, p], scratch[sines, p]
                for k in range(n):
                    x, y = columns[p, k], columns[total - p, k]
                    columns[p, k] = cosine * x - sine * y
                    columns[total - p, k] = sine * x + cosine * y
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
