"""Fisher vectors of the stripes of a grid."""

import math

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.parallel import runs
from reid_core.toolkit.pixels import Real, scale_to_unit
from reid_gfv.mixture import Mixture


def template(columns: int) -> Floats:
    """Each column's weight: a Gaussian on the centre, a quarter of the width wide."""
    return np.exp(-8 * ((np.arange(columns) + 0.5) / columns - 0.5) ** 2).astype(f32)


def stripe_edges(rows: int, stripes: int) -> Indices:
    return np.unique(np.arange(stripes + 1) * rows // stripes)


def stripe_heights(width: int, codebook_size: int) -> Floats:
    """How far down the crop each value of a Fisher vector lies."""
    stripes = width // (2 * codebook_size)
    return ((np.arange(stripes, dtype=f32) + 0.5) / stripes).repeat(2 * codebook_size)


def fisher_vectors(
    grids: Floats, mixture: Mixture, weights: Floats, edges: Indices, roots: int
) -> Floats:
    """One vector for each grid, ordered by stripe, component, u or v, and depth.

    Each stripe is signed-rooted and L2-normalised, and so is the whole. `weights` has one entry for
    each column, and `edges` are the rows at which stripes start and stop.
    """
    k, depth = mixture.means.shape
    vectors = np.empty((len(grids), len(edges) - 1, k, 2 * depth), f32)
    standardise = (mixture.means - mixture.centre, mixture.variances**-0.5, mixture.weights**-0.5)
    for run in runs(len(grids), max(1, 1024 // k)):  # Few enough to stay in the processor's cache.
        powers = mixture.powers(grids[run])
        posteriors = mixture.posteriors(powers)
        powers *= weights[:, None]
        for stripe in range(len(edges) - 1):
            shares, values = (
                array[:, edges[stripe] : edges[stripe + 1]].reshape(len(array), -1, array.shape[-1])
                for array in (posteriors, powers)
            )
            _finish(shares.transpose(0, 2, 1) @ values, *standardise, roots, vectors[run], stripe)
    return vectors.reshape(len(grids), -1)


@helper
def signed_root(value: Real) -> Real:
    return math.copysign(math.sqrt(abs(value)), value)


@kernel
def _finish(
    sums: Floats,
    means: Floats,
    inverse_sigmas: Floats,
    scales: Floats,
    roots: int,
    out: Floats,
    stripe: int,
) -> None:
    """From each component's weighted sums of (x, x², 1) to its part of the stripe's vector.

    With z = (x − μ) / σ and the component's weight w, u is Σz / √w and v is Σ(z² − 1) / √(2w).
    Both are rooted `roots` times, and the stripe is scaled to its share of a unit vector.
    """
    depth = means.shape[1]
    for n in range(len(sums)):
        for k in range(len(means)):
            count, scale = sums[n, k, -1], scales[k]
            first, second = sums[n, k, :depth], sums[n, k, depth:]
            u, v = out[n, stripe, k, :depth], out[n, stripe, k, depth:]
            for d in range(depth):
                mean, inverse = means[k, d], inverse_sigmas[k, d]
                offset = first[d] - mean * count
                spread = (second[d] - mean * (first[d] + offset)) * inverse * inverse - count
                u[d] = signed_root(offset * inverse * scale)
                v[d] = signed_root(spread * scale * f32(0.5**0.5))
            for _ in range(roots - 1):
                for d in range(depth):
                    u[d] = signed_root(u[d])
                    v[d] = signed_root(v[d])
        scale_to_unit(out[n, stripe].reshape(-1), out.shape[1] ** -0.5)
