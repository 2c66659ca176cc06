"""XQDA's generalised eigenproblem, Σ_E·w = μ(Σ_I + λI)·w.

The work is done on the shorter side of the feature matrix X. Wide features are handled through
their Gram matrix K = XXᵀ, with each direction written as w = Xᵀa, so they never meet a
width × width matrix.
"""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from reid_core.toolkit.arrays import release
from reid_core.toolkit.gram import centred_gram, combine_rows
from reid_core.toolkit.parallel import parallel_each, runs
from reid_xqda.pairs import Matrix, Pairs, weighted_sums

PROBES = 256
MAX_REFINEMENTS = 5
SETTLED_GAIN = 0.02
"""Refining stops once it adds less than this share to the distance's total weight, Σ(1 − 1/μ)."""


def solve(features: Matrix, pairs: Pairs, reg: float, exact: bool) -> tuple[Matrix, Matrix]:
    """The eigenvectors with μ > 1 as columns, scaled so that wᵀ(Σ_I + λI)w = 1, and each μ."""
    count, width = features.shape
    if width <= count:
        if exact:
            return _above_one(*_eigenpairs(features, pairs, reg))
        return _iterate(_Tall(features, pairs, reg), pairs, reg)
    if exact:
        # The rows of K's Cholesky factor have the same inner products as the images.
        factor = np.linalg.cholesky(_add_ridge(centred_gram(features, np.float64), 1e-30))
        vectors, ratios = _above_one(*_eigenpairs(factor, pairs, reg))
        coefficients = solve_triangular(factor, vectors, lower=True, trans="T")
    else:
        coefficients, ratios = _iterate(
            _Wide(centred_gram(features, np.float32), pairs, reg), pairs, reg
        )
    return combine_rows(features, coefficients), ratios


def _eigenpairs(coordinates: Matrix, pairs: Pairs, reg: float) -> tuple[Matrix, Matrix]:
    """Solve in an orthonormal basis, given the images' coordinates in it. Large μ go first."""
    intra, extra = pairs.covariances(coordinates)
    factor = np.linalg.cholesky(_add_ridge(intra, reg))
    half = solve_triangular(factor, extra, lower=True)
    ratios, vectors = np.linalg.eigh(solve_triangular(factor, half.T, lower=True))
    return solve_triangular(factor, vectors[:, ::-1], lower=True, trans="T"), ratios[::-1]


def _above_one(vectors: Matrix, ratios: Matrix) -> tuple[Matrix, Matrix]:
    kept = max(1, np.count_nonzero(ratios > 1))
    return vectors[:, :kept], ratios[:kept]


def _iterate(space: "_Tall | _Wide", pairs: Pairs, reg: float) -> tuple[Matrix, Matrix]:
    """Davidson's method: solve in a subspace, and grow it by what its solutions still lack.

    Most of the answer lies along (Σ_I + λI)⁻¹ times the identities' means, so it starts there.
    Random probes bring in the directions that lie elsewhere.
    """
    indicators = pairs.same.group_means.T.astype(np.float32).toarray()
    probes = np.random.default_rng(0).standard_normal((len(indicators), PROBES), np.float32)
    targets = np.hstack([indicators, probes])
    basis = space.regress(targets - targets.mean(axis=0))
    coordinates = space.project(basis)
    weight = -1.0
    for refinement in range(MAX_REFINEMENTS + 1):
        straighten = _orthonormaliser(space.overlaps(basis, coordinates))
        vectors, ratios = _eigenpairs(coordinates @ straighten, pairs, reg)
        kept = max(1, np.count_nonzero(ratios > 0.25))
        rotation = (straighten @ vectors[:, :kept]).astype(np.float32)
        basis, coordinates, ratios = basis @ rotation, coordinates @ rotation, ratios[:kept]
        previous, weight = weight, float(np.sum(1 - 1 / ratios[ratios > 1]))
        if weight - previous <= SETTLED_GAIN * weight or refinement == MAX_REFINEMENTS:
            break
        promising = ratios > 0.5  # These may yet pass 1.
        images = space.regress(pairs.extra_laplacian(coordinates[:, promising]))
        residuals = images - basis[:, promising] * ratios[promising].astype(np.float32)
        basis = np.hstack([basis, residuals])
        coordinates = np.hstack([coordinates, space.project(residuals)])
    return _above_one(basis, ratios)


def _orthonormaliser(overlaps: Matrix) -> Matrix:
    """Combinations of vectors with these inner products that are orthonormal."""
    squares = np.diag(overlaps).astype(np.float64)
    scale = np.where(squares > 1e-30, squares, np.inf) ** -0.5
    lengths, axes = np.linalg.eigh(overlaps * scale * scale[:, None])
    real = lengths > 1e-6 * lengths[-1]  # The rest is float32 noise.
    real[-1] = True
    return (scale[:, None] * axes[:, real] / np.sqrt(np.maximum(lengths[real], 1e-6))).astype(
        np.float32
    )


class _Tall:
    """Directions are columns of feature weights."""

    def __init__(self, features: Matrix, pairs: Pairs, reg: float) -> None:
        self.features = features
        self.mean = weighted_sums(pairs.all.group_means, features, np.float32)
        self.factor, _ = _factorise(pairs.same.covariance(features, np.float32), reg)

    def regress(self, targets: Matrix) -> Matrix:
        """(Σ_I + λI)⁻¹Xᵀ·targets."""
        moments: Any = sum(self._centred(r).T @ targets[r] for r in runs(len(targets), 2048))
        return cho_solve(self.factor, moments, check_finite=False)

    def project(self, directions: Matrix) -> Matrix:
        return np.vstack([self._centred(r) @ directions for r in runs(len(self.features), 2048)])

    def overlaps(self, directions: Matrix, projected: Matrix) -> Matrix:
        return directions.T @ directions

    def _centred(self, rows: slice) -> Matrix:
        centred = self.features[rows] - self.mean
        release(self.features)
        return centred


class _Wide:
    """Directions are columns of weights on the training images."""

    def __init__(self, gram: Matrix, pairs: Pairs, reg: float) -> None:
        self.gram, self.root = gram, pairs.same.root
        system = np.empty_like(gram)

        def from_the_left(columns: slice) -> None:
            system[:, columns] = self.root(np.ascontiguousarray(gram[:, columns]))

        def from_the_right(rows: slice) -> None:
            system[rows] = self.root(np.ascontiguousarray(system[rows].T)).T

        parallel_each(from_the_left, runs(len(gram), 128))
        parallel_each(from_the_right, runs(len(gram), 128))
        self.factor, self.ridge = _factorise(system, reg)

    def regress(self, targets: Matrix) -> Matrix:
        """With Σ_I = XᵀS²X, Woodbury's identity gives Xᵀ(Y − S(SKS + λI)⁻¹SKY) / λ."""
        explained = cho_solve(self.factor, self.root(self.gram @ targets), check_finite=False)
        return (targets - self.root(explained)) / self.ridge

    def project(self, directions: Matrix) -> Matrix:
        return self.gram @ directions

    def overlaps(self, directions: Matrix, projected: Matrix) -> Matrix:
        return directions.T @ projected


def _factorise(symmetric: Matrix, reg: float) -> tuple[Any, float]:
    """The Cholesky factor of symmetric + λI, in the matrix's own memory, and the λ used."""
    ridge = _safe_ridge(symmetric, reg)
    return cho_factor(_add_ridge(symmetric, ridge).T, overwrite_a=True, check_finite=False), ridge


def _safe_ridge(symmetric: Matrix, reg: float) -> float:
    """λ, or more if rounding errors would outweigh it."""
    return max(reg, float(4 * np.finfo(symmetric.dtype).eps * np.trace(symmetric)))


def _add_ridge(symmetric: Matrix, reg: float) -> Matrix:
    symmetric[np.diag_indices_from(symmetric)] += _safe_ridge(symmetric, reg)
    return symmetric
