"""XQDA's generalised eigenproblem, Σ_E·w = μ(Σ_I + λI)·w.

Every route finds an orthonormal basis and solves the problem inside it. On small problems the basis
spans all the training data, so the answer is exact. On large ones it spans (Σ_I + λI)⁻¹ times the
identities' means, where nearly all the directions with μ > 1 lie. Either way the work is done on
the shorter side of the feature matrix, so wide features never meet a width × width matrix.
"""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from reid_core.toolkit.arrays import release
from reid_core.toolkit.gram import centred_gram, combine_rows
from reid_core.toolkit.parallel import parallel_each, runs
from reid_xqda.pairs import Matrix, Pairs, weighted_sums


def solve(features: Matrix, pairs: Pairs, reg: float, exact: bool) -> tuple[Matrix, Matrix]:
    """The eigenvectors with μ > 1 as columns, scaled so that wᵀ(Σ_I + λI)w = 1, and each μ."""
    count, width = features.shape
    if width > count:
        gram = centred_gram(features, np.float64 if exact else np.float32)
        coefficients, ratios = (_exact_dual if exact else _reduced_dual)(gram, pairs, reg)
        del gram
        return combine_rows(features, coefficients), ratios
    return (_discriminants if exact else _reduced_primal)(features, pairs, reg)


def _discriminants(coordinates: Matrix, pairs: Pairs, reg: float) -> tuple[Matrix, Matrix]:
    """Solve in an orthonormal basis, given the training images' coordinates in it."""
    intra, extra = pairs.covariances(coordinates)
    factor = np.linalg.cholesky(_add_ridge(intra, reg))
    half = solve_triangular(factor, extra, lower=True)
    ratios, vectors = np.linalg.eigh(solve_triangular(factor, half.T, lower=True))
    kept = np.arange(-1, -max(1, np.count_nonzero(ratios > 1)) - 1, -1)
    return solve_triangular(factor, vectors[:, kept], lower=True, trans="T"), ratios[kept]


def _exact_dual(gram: Matrix, pairs: Pairs, reg: float) -> tuple[Matrix, Matrix]:
    # The rows of the Gram matrix's Cholesky factor have the same inner products as the images.
    coordinates = np.linalg.cholesky(_add_ridge(gram, 1e-30))
    vectors, ratios = _discriminants(coordinates, pairs, reg)
    return solve_triangular(coordinates, vectors, lower=True, trans="T"), ratios


def _reduced_primal(features: Matrix, pairs: Pairs, reg: float) -> tuple[Matrix, Matrix]:
    means = weighted_sums(pairs.same.group_means, features, np.float32)
    intra = pairs.same.covariance(features, np.float32)
    basis = _ridge_solve(intra, reg, (means - means.mean(axis=0)).T)
    del intra
    coordinates = np.empty((len(features), basis.shape[1]), np.float32)
    for rows in runs(len(features), 2048):
        coordinates[rows] = features[rows] @ basis
        release(features)
    return _within(basis, basis.T @ basis, coordinates, pairs, reg)


def _reduced_dual(gram: Matrix, pairs: Pairs, reg: float) -> tuple[Matrix, Matrix]:
    # By Woodbury's identity (XᵀS²X + λI)⁻¹XᵀY is Xᵀ(Y − S(SKS + λI)⁻¹SKY) / λ, with K = XXᵀ.
    root, means = pairs.same.root, pairs.same.group_means.astype(np.float32)
    system = np.empty_like(gram)

    def from_the_left(columns: slice) -> None:
        system[:, columns] = root(np.ascontiguousarray(gram[:, columns]))

    def from_the_right(rows: slice) -> None:
        system[rows] = root(np.ascontiguousarray(system[rows].T)).T

    parallel_each(from_the_left, runs(len(gram), 128))
    parallel_each(from_the_right, runs(len(gram), 128))
    basis = means.T.toarray() - root(_ridge_solve(system, reg, root((means @ gram).T)))
    coordinates = gram @ basis
    return _within(basis, basis.T @ coordinates, coordinates, pairs, reg)


def _within(
    basis: Matrix, overlaps: Matrix, coordinates: Matrix, pairs: Pairs, reg: float
) -> tuple[Matrix, Matrix]:
    """Solve in the span of a skewed basis, whose vectors have these inner products."""
    lengths, axes = np.linalg.eigh(overlaps.astype(np.float64))
    real = lengths >= lengths[-1] * 1e-6  # The rest is float32 noise.
    real[-1] = True
    straighten = (axes[:, real] / np.sqrt(np.maximum(lengths[real], 1e-30))).astype(np.float32)
    vectors, ratios = _discriminants(coordinates @ straighten, pairs, reg)
    return basis @ (straighten @ vectors).astype(np.float32), ratios


def _ridge_solve(symmetric: Matrix, reg: float, targets: Matrix) -> Matrix:
    """(symmetric + λI)⁻¹·targets. It overwrites the matrix."""
    factor: Any = cho_factor(_add_ridge(symmetric, reg).T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)


def _add_ridge(symmetric: Matrix, reg: float) -> Matrix:
    """Add λ to the diagonal in place, or more if rounding errors would outweigh it."""
    noise = 4 * np.finfo(symmetric.dtype).eps * np.trace(symmetric)
    symmetric[np.diag_indices_from(symmetric)] += max(reg, noise)
    return symmetric
