"""XQDA's generalised eigenproblem, Σ_E·w = μ(Σ_I + λI)·w."""

import numpy as np
import scipy

from reid_subspace.pairs import Matrix, Pairs
from reid_subspace.spaces import Space, add_ridge, orthonormaliser

PROBES = 256
MAX_REFINEMENTS = 5
SETTLED_GAIN = 0.02
"""Refining stops once it adds less than this share to the distance's total weight, Σ(1 − 1/μ)."""


def discriminants(space: Space, pairs: Pairs, reg: float, dims: int | None) -> Matrix:
    """The eigenvectors with μ > 1 as columns, scaled so that wᵀ(Σ_I + λI)w = 1 − 1/μ."""
    if space.exact:
        vectors, ratios = _eigenpairs(*space.covariances(pairs), reg, 1, dims)
        vectors = space.lift(vectors)
    else:
        vectors, ratios = _iterate(space, pairs, reg, dims)
    # If nothing separates people, the best direction must do.
    return vectors * np.sqrt(1 - 1 / ratios).astype(vectors.dtype) if ratios[0] > 1 else vectors


def _eigenpairs(
    intra: Matrix, extra: Matrix, reg: float, floor: float, most: int | None
) -> tuple[Matrix, Matrix]:
    """Those with μ above `floor`, large ones first: at least one, and at most `most`.

    SciPy's `eigh` does it in one call, but holds the GIL, so trials would wait for each other.
    """
    factor = scipy.linalg.cholesky(add_ridge(intra.copy(), reg), lower=True, check_finite=False)
    (whiten,) = scipy.linalg.get_lapack_funcs(["sygst"], [factor])
    ratios, vectors = _eigh(whiten(extra.T, factor, lower=True)[0])
    ratios, vectors = ratios[::-1], vectors[:, ::-1]
    kept = max(1, np.count_nonzero(ratios[:most] > floor))
    found = scipy.linalg.solve_triangular(factor, vectors[:, :kept], lower=True, trans="T")
    return found, ratios[:kept]


def _eigh(symmetric: Matrix) -> tuple[Matrix, Matrix]:
    """It reads the lower triangle."""
    if symmetric.dtype == np.float64:
        return np.linalg.eigh(symmetric)
    from reid_subspace.single import eigh  # Numba takes a while to import.

    return eigh(symmetric)


def _iterate(space: Space, pairs: Pairs, reg: float, dims: int | None) -> tuple[Matrix, Matrix]:
    """Davidson's method: solve in a subspace, and grow it by what its solutions still lack.

    Most of the answer lies along (Σ_I + λI)⁻¹ times the identities' means, so it starts there.
    Random probes bring in the directions that lie elsewhere, unless enough are found without.
    """
    targets, regress = pairs.identity_targets(), space.regressor(pairs, reg)
    if dims is None or 1.5 * dims > targets.shape[1]:
        probes = np.random.default_rng(0).standard_normal((len(targets), PROBES), np.float32)
        targets = np.hstack([targets, probes - probes.mean(axis=0)])
    basis = regress(targets)
    coordinates = space.project(basis)
    weight = -1.0
    for refinement in range(MAX_REFINEMENTS + 1):
        straighten = orthonormaliser(space.overlaps(basis, coordinates))
        intra, extra = pairs.covariances(coordinates @ straighten)
        vectors, ratios = _eigenpairs(intra, extra, reg, 0.25, dims and 2 * dims)
        rotation = (straighten @ vectors).astype(np.float32)
        basis, coordinates = basis @ rotation, coordinates @ rotation
        previous, weight = weight, float(np.sum(1 - 1 / ratios[ratios > 1][:dims]))
        if weight - previous <= SETTLED_GAIN * weight or refinement == MAX_REFINEMENTS:
            break
        promising = ratios > 0.5  # These may yet pass 1.
        images = regress(pairs.extra_laplacian(coordinates[:, promising]))
        residuals = images - basis[:, promising] * ratios[promising].astype(np.float32)
        basis = np.hstack([basis, residuals])
        coordinates = np.hstack([coordinates, space.project(residuals)])
    kept = max(1, np.count_nonzero(ratios[:dims] > 1))
    return basis[:, :kept], ratios[:kept]
