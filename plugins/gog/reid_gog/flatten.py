"""Flatten Gaussians into vectors through a matrix logarithm, eight at a time.

A Gaussian stands for P = [[1, μᵀ], [μ, Σ + μμᵀ]], and log P is found without any eigenvectors:

1. Reflections make [[1, μᵀ], [μ, Σ]] tridiagonal. The first turns μ onto an axis, so they do the
   same to P, in which μμᵀ becomes one entry. Keeping that entry apart keeps float32 accurate.
2. Up to a constant, log x is a sum of fractions wⱼ / (x + sⱼ), and tridiagonals invert quickly.
3. The reflections are undone.

Only the upper triangles of symmetric matrices are used.
"""

import numpy as np

from reid_core.contracts import Floats
from reid_core.toolkit.jit import helper
from reid_gog.lanes import LANES, Lanes, as_lanes, copysign, fill, maximum, sqrt

OFF_DIAGONAL = 1.4142  # The authors' rounding of √2.


def fit_fractions(terms: int, condition: float) -> Floats:
    """The shifts and the weights of fractions that follow log x, for x from 1 / condition to 1."""
    values = np.geomspace(1 / condition, 1, 200)
    shifts = np.geomspace(1 / (8 * condition), 8, terms)
    basis = np.column_stack([shifts / (values[:, None] + shifts), np.ones(len(values))])
    weights = np.linalg.lstsq(basis, np.log(values), rcond=None)[0][:-1] * shifts
    return np.array([shifts, weights], np.float32)


_SHIFTS, _WEIGHTS = range(2)
_BESIDE, _GAINS, _PRODUCT = range(3)

Workspace = tuple[Floats, Lanes, Lanes, Lanes, Lanes]


@helper
def workspace(size: int, fractions: Floats) -> Workspace:
    """The fractions and scratch space for `flatten`, for Gaussians of this many dimensions."""
    return (
        fractions,
        as_lanes(np.empty((size + 1, size + 1, LANES), np.float32)),
        as_lanes(np.empty((size + 1, size + 1, LANES), np.float32)),
        as_lanes(np.empty((3, size + 1, LANES), np.float32)),
        as_lanes(np.empty((size + 1, 2, fractions.shape[1], LANES), np.float32)),
    )


@helper
def flatten(
    size: int, mean: Lanes, covariance: Lanes, min_trace: float, work: Workspace, out: Lanes
) -> None:
    """Write log P's upper triangle row by row, with P scaled to determinant one and its 1 last."""
    fractions, matrix, logarithm, vectors, factors = work
    n, trace = size + 1, fill(0)
    for i in range(size):
        trace += covariance[i, i]
    ridge = maximum(trace, min_trace) * 0.001
    matrix[0, 0] = fill(1)
    for i in range(size):
        matrix[0, i + 1] = mean[i]
        for j in range(i, size):
            matrix[i + 1, j + 1] = covariance[i, j]
        matrix[i + 1, i + 1] += ridge

    _tridiagonalise(n, matrix, vectors)
    _sum_fractions(n, fractions, matrix, vectors, trace, factors, logarithm)
    for step in range(n - 2):
        _reflect(n, matrix, n - 3 - step, vectors, logarithm, 0)

    centre = fill(0)
    for i in range(n):
        centre += logarithm[i, i]
    centre *= 1 / n
    position = 0
    for i in range(1, n):
        out[position] = logarithm[i, i] - centre
        for j in range(i + 1, n):
            out[position + j - i] = logarithm[i, j] * OFF_DIAGONAL
        out[position + n - i] = logarithm[0, i] * OFF_DIAGONAL
        position += n - i + 1
    out[position] = logarithm[0, 0] - centre


@helper
def _tridiagonalise(n: int, matrix: Lanes, vectors: Lanes) -> None:
    """Householder's method. Past the diagonal, row k is left holding the kth mirror's normal."""
    for k in range(n - 2):
        head = matrix[k, k + 1] + copysign(1e-12, matrix[k, k + 1])  # Zeros need a mirror too.
        squares = head * head
        for j in range(k + 2, n):
            squares += matrix[k, j] * matrix[k, j]
        length = copysign(sqrt(squares), head)
        matrix[k, k + 1] = head + length
        vectors[_BESIDE, k], vectors[_GAINS, k] = 0 - length, 1 / (squares + head * length)
        _reflect(n, matrix, k, vectors, matrix, k + 1)
    vectors[_BESIDE, n - 2] = matrix[n - 2, n - 1]


@helper
def _reflect(n: int, normals: Lanes, k: int, vectors: Lanes, target: Lanes, top: int) -> None:
    """From row `top` down, replace the target A by HAH, for the kth mirror H = I − gain·uuᵀ."""
    gain = vectors[_GAINS, k]
    for i in range(top, k + 1):
        along = fill(0)
        for j in range(k + 1, n):
            along += target[i, j] * normals[k, j]
        along *= gain
        for j in range(k + 1, n):
            target[i, j] -= along * normals[k, j]
    for i in range(k + 1, n):
        vectors[_PRODUCT, i] = fill(0)
    overlap = fill(0)
    for i in range(k + 1, n):  # A row also stands for its column, so each entry is read once.
        normal = normals[k, i]
        along = vectors[_PRODUCT, i] + target[i, i] * normal
        for j in range(i + 1, n):
            along += target[i, j] * normals[k, j]
            vectors[_PRODUCT, j] += target[i, j] * normal
        vectors[_PRODUCT, i] = product = along * gain
        overlap += product * normal
    overlap *= gain * 0.5
    for i in range(k + 1, n):
        vectors[_PRODUCT, i] -= overlap * normals[k, i]
    for i in range(k + 1, n):
        normal, product = normals[k, i], vectors[_PRODUCT, i]
        for j in range(i, n):
            target[i, j] = target[i, j] - normal * vectors[_PRODUCT, j] - product * normals[k, j]


@helper
def _sum_fractions(
    n: int,
    fractions: Floats,
    matrix: Lanes,
    vectors: Lanes,
    trace: Lanes,
    factors: Lanes,
    out: Lanes,
) -> None:
    """Σ wⱼ(P + sⱼI)⁻¹ for tridiagonal P, from the LDLᵀ factors of every term side by side.

    A pass down the rows factors each P + sⱼI. A pass back up builds the inverses row by row, and
    adds them into `out` as it goes.
    """
    steps, entries, terms = 0, 1, fractions.shape[1]
    mean_square = vectors[_BESIDE, 0] * vectors[_BESIDE, 0]
    scale = 1 + mean_square + trace  # No eigenvalue is larger.
    for term in range(terms):
        shift = scale * fractions[_SHIFTS, term]
        factors[0, entries, term] = 1 / (1 + shift)
    for i in range(1, n):
        beside, diagonal = vectors[_BESIDE, i - 1], matrix[i, i]
        for term in range(terms):
            shift, inverse = scale * fractions[_SHIFTS, term], factors[i - 1, entries, term]
            factors[i - 1, steps, term] = step = 0 - beside * inverse
            # In row 1, ‖μ‖² is both added and nearly all taken away, so that is done on paper.
            rest = mean_square * shift * inverse if i == 1 else beside * step
            factors[i, entries, term] = 1 / (diagonal + shift + rest)
    for up in range(n):
        i = n - 1 - up
        # Each entry of an inverse is a multiple of the one below, so the rows overwrite each other.
        for j in range(i + 1, n):
            total = fill(0)
            for term in range(terms):
                entry = factors[j, entries, term] * factors[i, steps, term] + 1e-20  # No denormals.
                factors[j, entries, term] = entry
                total += entry
            out[i, j] = total
        total = fill(0)
        for term in range(terms):
            entry = factors[i, entries, term] * (scale * fractions[_WEIGHTS, term])
            if up:
                entry += factors[i, steps, term] * factors[i + 1, entries, term]
            factors[i, entries, term] = entry
            total += entry
        out[i, i] = total
