"""A Gaussian mixture with diagonal covariances: the codebook of a Fisher vector."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.toolkit.jit import kernel
from reid_core.toolkit.parallel import parallel_map, runs

MAX_ITERATIONS = 30
SETTLED = 1e-3
"""EM stops when the means move less than this share of the data's variance."""
NEGLIGIBLE = 40.0
"""A posterior this many e-folds below the largest is zero. Tiny floats slow products down."""


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    variances: Floats

    def arrays(self) -> dict[str, Floats]:
        return {"weights": self.weights, "means": self.means, "variances": self.variances}

    @cached_property
    def centre(self) -> Floats:
        return self.weights @ self.means

    def powers(self, points: Floats) -> Floats:
        """(x, x², 1) for each point. x is measured from `centre`, which keeps float32 accurate."""
        depth = points.shape[-1]
        powers = np.empty((*points.shape[:-1], 2 * depth + 1), f32)
        np.subtract(points, self.centre, out=powers[..., :depth])
        np.square(powers[..., :depth], out=powers[..., depth:-1])
        powers[..., -1] = 1
        return powers

    def posteriors(self, powers: Floats) -> Floats:
        """Each component's share of each point."""
        scores = powers.reshape(-1, powers.shape[-1]) @ self._coefficients
        _shift(scores)
        np.exp(scores, out=scores)
        _normalise(scores)
        return scores.reshape(*powers.shape[:-1], -1)

    @cached_property
    def _coefficients(self) -> Floats:
        """The log-density is linear in the powers."""
        means, variances = self.means - self.centre, self.variances
        constant = np.log(self.weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
        return np.vstack([(means / variances).T, (-0.5 / variances).T, constant])


@kernel
def _shift(scores: Floats) -> None:
    for i in range(len(scores)):
        best = scores[i, 0]
        for k in range(scores.shape[1]):
            best = scores[i, k] if scores[i, k] > best else best
        for k in range(scores.shape[1]):
            scores[i, k] = max(scores[i, k] - best, f32(-NEGLIGIBLE - 1))


@kernel
def _normalise(shares: Floats) -> None:
    for i in range(len(shares)):
        total = f32(0)
        for k in range(shares.shape[1]):
            total += shares[i, k]
        scale = f32(1) / total
        for k in range(shares.shape[1]):
            shares[i, k] = (
                shares[i, k] * scale if shares[i, k] > f32(np.exp(-NEGLIGIBLE)) else f32(0)
            )


def fit_mixture(points: Floats, k: int, floor: float, rng: np.random.Generator) -> Mixture:
    """Expectation-maximisation, adding `floor` times the data's mean variance to every variance."""
    depth = points.shape[1]
    variance = float(points.var(axis=0, dtype=np.float64).mean()) or 1.0
    spread = np.full((k, depth), (floor + 0.1) * variance, f32)
    mixture = Mixture(np.full(k, 1 / k, f32), _spread_out(points, k, rng), spread)
    batches = [points[run] for run in runs(len(points), 2048)]
    for _ in range(MAX_ITERATIONS):
        sums: Any = sum(parallel_map(partial(_statistics, mixture), batches))
        counts = sums[:, -1:]
        alive = counts > 1e-3  # An empty component stays where it was.
        first, second = np.split(sums[:, :-1] / np.maximum(counts, 1e-3), 2, axis=1)
        means = np.where(alive, first + mixture.centre, mixture.means)
        variances = np.maximum(second - first**2, 0) + floor * variance
        weights = (counts[:, 0] + 1) / (counts + 1).sum()
        movement = weights @ ((means - mixture.means) ** 2).mean(axis=1)
        variances = np.where(alive, variances, mixture.variances)
        mixture = Mixture(weights.astype(f32), means.astype(f32), variances.astype(f32))
        if movement < SETTLED**2 * variance:
            break
    return mixture


def _statistics(mixture: Mixture, points: Floats) -> np.ndarray:
    powers = mixture.powers(points)
    return (mixture.posteriors(powers).T @ powers).astype(np.float64)


def _spread_out(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """k-means++ seeds, from a sample of the points."""
    sample = points[rng.integers(len(points), size=40 * k)]
    seeds, nearest = [sample[0]], np.full(len(sample), np.inf)
    while len(seeds) < k:
        nearest = np.minimum(nearest, ((sample - seeds[-1]) ** 2).sum(axis=1) + 1e-30)
        seeds.append(sample[rng.choice(len(sample), p=nearest / nearest.sum())])
    return np.array(seeds)
