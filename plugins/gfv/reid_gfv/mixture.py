"""A Gaussian mixture with diagonal covariances: the codebook of a Fisher vector."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.parallel import parallel_map, runs
from reid_core.toolkit.pixels import Real, exp

ROUGH_STEPS, FINE_STEPS = 20, 4
"""EM's early steps move far, so a fresh sample of the points is enough to steer each."""
SAMPLE_PER_COMPONENT, MIN_SAMPLE = 40, 4_096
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
        flat = np.require(points.reshape(-1, len(self.centre)), f32, ["C", "W"])
        return _powers(flat, self.centre).reshape(*points.shape[:-1], -1)

    def posteriors(self, powers: Floats) -> Floats:
        """Each component's share of each point."""
        scores = powers.reshape(-1, powers.shape[-1]) @ self._coefficients
        _softmax(scores)
        return scores.reshape(*powers.shape[:-1], -1)

    @cached_property
    def _coefficients(self) -> Floats:
        """The log-density is linear in the powers."""
        means, variances = self.means - self.centre, self.variances
        constant = np.log(self.weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
        return np.vstack([(means / variances).T, (-0.5 / variances).T, constant])


@kernel
def _powers(points: Floats, centre: Floats) -> Floats:
    count, depth = points.shape
    powers = np.empty((count, 2 * depth + 1), f32)
    for i in range(count):
        for d in range(depth):
            powers[i, d] = offset = points[i, d] - centre[d]
            powers[i, np.uint64(depth + d)] = offset * offset
        powers[i, -1] = 1
    return powers


@kernel
def _softmax(scores: Floats) -> None:
    for i in range(len(scores)):
        row = scores[i]
        best, total = _largest(row), f32(0)
        for k in range(len(row)):
            gap = row[k] - best
            row[k] = share = exp(max(gap, f32(-NEGLIGIBLE))) * f32(gap > f32(-NEGLIGIBLE))
            total += share
        scale = f32(1) / total
        for k in range(len(row)):
            row[k] *= scale


@helper
def _largest(values: Floats) -> Real:
    """Compared as integers, which vectorises. Flipping a negative float's bits puts it in order."""
    best = np.int32(-(2**31))
    for k in range(len(values)):
        best = max(best, _flip(f32(values[k]).view(np.int32)))
    return np.int32(_flip(best)).view(f32)


@helper
def _flip(bits: np.int32) -> np.int32:
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def fit_mixture(points: Floats, k: int, floor: float, rng: np.random.Generator) -> Mixture:
    """Expectation-maximisation, adding `floor` times the data's mean variance to every variance."""
    depth = points.shape[1]
    variance = float(points.var(axis=0, dtype=np.float64).mean()) or 1.0
    spread = np.full((k, depth), (floor + 0.1) * variance, f32)
    count = min(len(points), max(MIN_SAMPLE, SAMPLE_PER_COMPONENT * k))

    def sample() -> Floats:
        return points[rng.choice(len(points), count, replace=False)]

    mixture = Mixture(np.full(k, 1 / k, f32), _spread_out(sample(), k, rng), spread)
    for step in range(ROUGH_STEPS + FINE_STEPS):
        used = sample() if step < ROUGH_STEPS else points
        batches = [used[run] for run in runs(len(used), 1024)]
        sums: Any = sum(parallel_map(partial(_statistics, mixture), batches))
        counts = sums[:, -1:]
        alive = counts > 1e-3  # An empty component stays where it was.
        first, second = np.split(sums[:, :-1] / np.maximum(counts, 1e-3), 2, axis=1)
        means = np.where(alive, first + mixture.centre, mixture.means)
        variances = np.maximum(second - first**2, 0) + floor * variance
        weights = (counts[:, 0] + 1) / (counts + 1).sum()
        variances = np.where(alive, variances, mixture.variances)
        mixture = Mixture(weights.astype(f32), means.astype(f32), variances.astype(f32))
    return mixture


def _statistics(mixture: Mixture, points: Floats) -> np.ndarray:
    powers = mixture.powers(points)
    return (mixture.posteriors(powers).T @ powers).astype(np.float64)


def _spread_out(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """k-means++ seeds."""
    centred = points - points.mean(axis=0)
    norms = squared_norms(centred)
    seeds, nearest = [0], np.full(len(points), np.inf)
    while len(seeds) < k:
        squares = norms + norms[seeds[-1]] - 2 * (centred @ centred[seeds[-1]])
        nearest = np.minimum(nearest, squares.clip(1e-30))
        totals = nearest.cumsum()
        seeds.append(int(totals.searchsorted(rng.random() * totals[-1])))
    return points[seeds]
