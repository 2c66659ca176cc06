"""The training images, held on the shorter side of their feature matrix X.

Wide features are handled through their Gram matrix K = XXᵀ, with each direction written as
w = Xᵀa, so they never meet a width × width matrix.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # It loads scipy.linalg on first use, which embedding never comes to.

from reid_core.toolkit.arrays import release
from reid_core.toolkit.gram import centred_gram, leading_axes, sum_of_squares
from reid_core.toolkit.parallel import parallel_each, runs
from reid_subspace.pairs import Matrix, Pairs

EXACT_LIMIT = 2_000
"""A problem with no more images than this, or no more features, is solved exactly."""

Linear = Callable[[Matrix], Matrix]


class Tall:
    """Directions are columns of feature weights."""

    def __init__(self, features: Matrix, exact: bool) -> None:
        self.features, self.exact = features, exact
        self.mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        release(features)

    def covariances(self, pairs: Pairs) -> tuple[Matrix, Matrix]:
        """Σ_I and Σ_E in an orthonormal basis."""
        return pairs.covariances(self.features)

    def lift(self, vectors: Matrix) -> Matrix:
        """From vectors in that basis to directions."""
        return vectors

    def regressor(self, pairs: Pairs, reg: float) -> Linear:
        """The map from targets Y to (Σ_I + λI)⁻¹XᵀY."""
        factor, _ = _factorise(pairs.same.covariance(self.features, _precision(self.exact)), reg)

        def regress(targets: Matrix) -> Matrix:
            moments: Any = sum(self._centred(run).T @ targets[run] for run in self._runs())
            return scipy.linalg.cho_solve(factor, moments, check_finite=False)

        return regress

    def project(self, directions: Matrix) -> Matrix:
        return np.vstack([self._centred(run) @ directions for run in self._runs()])

    def overlaps(self, directions: Matrix, projected: Matrix) -> Matrix:
        return directions.T @ directions

    def principal(self, count: int) -> Matrix:
        """The orthonormal directions of greatest variance."""
        blocks = (self._centred(run).T for run in self._runs())
        return leading_axes(sum_of_squares(blocks, len(self.mean), np.float32), count)[0]

    def _runs(self) -> list[slice]:
        return runs(len(self.features), 2048)

    def _centred(self, rows: slice) -> Matrix:
        centred = self.features[rows] - self.mean
        release(self.features)
        return centred


class Wide:
    """Directions are columns of weights on the training images. It has the methods of `Tall`."""

    def __init__(self, gram: Matrix, exact: bool) -> None:
        self.gram, self.exact = gram, exact
        self._covariances: dict[Pairs, tuple[Matrix, Matrix]] = {}

    def covariances(self, pairs: Pairs) -> tuple[Matrix, Matrix]:
        if pairs not in self._covariances:  # Tuning asks again for each λ.
            self._covariances[pairs] = pairs.covariances(self._coordinates, self.gram.dtype)
        return self._covariances[pairs]

    def lift(self, vectors: Matrix) -> Matrix:
        return scipy.linalg.solve_triangular(self._coordinates, vectors, lower=True, trans="T")

    def regressor(self, pairs: Pairs, reg: float) -> Linear:
        """With Σ_I = XᵀS²X, Woodbury's identity gives Xᵀ(Y − S(SKS + λI)⁻¹SKY) / λ."""
        gram, root = self.gram, pairs.same.root
        system = np.empty_like(gram)

        def from_the_left(columns: slice) -> None:
            system[:, columns] = root(np.ascontiguousarray(gram[:, columns]))

        def from_the_right(rows: slice) -> None:
            system[rows] = root(np.ascontiguousarray(system[rows].T)).T

        parallel_each(from_the_left, runs(len(gram), 128))
        parallel_each(from_the_right, runs(len(gram), 128))
        factor, ridge = _factorise(system, reg)

        def regress(targets: Matrix) -> Matrix:
            explained = scipy.linalg.cho_solve(factor, root(gram @ targets), check_finite=False)
            return (targets - root(explained)) / ridge

        return regress

    def project(self, directions: Matrix) -> Matrix:
        return self.gram @ directions

    def overlaps(self, directions: Matrix, projected: Matrix) -> Matrix:
        return directions.T @ projected

    def principal(self, count: int) -> Matrix:
        axes, variances = leading_axes(self.gram, count)
        return axes / np.sqrt(variances)

    @cached_property
    def _coordinates(self) -> Matrix:
        """The rows of K's Cholesky factor have the same inner products as the images."""
        return scipy.linalg.cholesky(add_ridge(self.gram.copy(), 1e-30), lower=True)


Space = Tall | Wide


def space_of(features: Matrix, exact: bool | None = None, rough: bool = False) -> Space:
    """With `rough`, wide features stay in float32 even for an exact solver."""
    exact = min(features.shape) <= EXACT_LIMIT if exact is None else exact
    if features.shape[1] <= len(features):
        return Tall(features, exact)
    return Wide(centred_gram(features, _precision(exact and not rough)), exact)


def orthonormaliser(overlaps: Matrix) -> Matrix:
    """Combinations of vectors with these inner products that are orthonormal."""
    squares = np.diag(overlaps).astype(np.float64)
    scale = np.where(squares > 1e-30, squares, np.inf) ** -0.5
    lengths, axes = np.linalg.eigh(overlaps * scale * scale[:, None])
    real = lengths > 1e-6 * lengths[-1]  # The rest is float32 noise.
    real[-1] = True
    combinations = scale[:, None] * axes[:, real] / np.sqrt(np.maximum(lengths[real], 1e-6))
    return combinations.astype(np.float32)


def add_ridge(symmetric: Matrix, reg: float) -> Matrix:
    symmetric[np.diag_indices_from(symmetric)] += _safe_ridge(symmetric, reg)
    return symmetric


def _precision(exact: bool) -> type:
    return np.float64 if exact else np.float32


def _factorise(symmetric: Matrix, reg: float) -> tuple[Any, float]:
    """The Cholesky factor of symmetric + λI, in the matrix's own memory, and the λ used."""
    ridge = _safe_ridge(symmetric, reg)
    return scipy.linalg.cho_factor(
        add_ridge(symmetric, ridge).T, overwrite_a=True, check_finite=False
    ), ridge


def _safe_ridge(symmetric: Matrix, reg: float) -> float:
    """λ, or more if rounding errors would outweigh it."""
    return max(reg, float(4 * np.finfo(symmetric.dtype).eps * np.trace(symmetric)))
