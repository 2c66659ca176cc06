"""A quick linear metric, learned again from each round's people."""

import numpy as np
from scipy.sparse import csr_array

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import sample_rows, unit_rows
from reid_core.toolkit.parallel import runs

WIDTH, DIMS = 768, 128
RIDGE = 0.04
"""Added to the same-person covariance, as a share of the mean variance."""
GUESS = 700
"""How many crops the first guess at that covariance counts for."""
CAMERA_PRIOR = 5
"""A camera's mean counts for half when it rests on this many tracks."""
MAX_ROWS = 40_000


def members(groups: Indices) -> csr_array:
    """The matrix that sums the rows of each group."""
    ones = np.ones(len(groups), np.float32)
    shape = groups.max(initial=-1) + 1, len(groups)
    return csr_array((ones, (groups, np.arange(len(groups)))), shape)


def pool(vectors: Floats, groups: Indices) -> Floats:
    return unit_rows(members(groups) @ vectors)


def _without_cameras(vectors: Floats, tracks: Indices, cameras: Indices) -> Floats:
    """Unit vectors, less what each camera adds to everybody. `cameras` is for each track."""
    sources = cameras[tracks] + 1
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    seen = np.bincount(cameras + 1)
    shares = seen / (seen + CAMERA_PRIOR) / np.bincount(sources).clip(1)
    means = members(sources) @ centred * shares[:, None].astype(np.float32)
    for run in runs(len(centred), 4096):
        centred[run] -= means[sources[run]]
    return unit_rows(centred)


class Space:
    """The crops on their principal axes, where each round's metric costs one small eigenproblem."""

    def __init__(self, vectors: Floats, tracks: Indices, cameras: Indices) -> None:
        self.tracks, vectors = tracks, _without_cameras(vectors, tracks, cameras)
        sample = vectors[sample_rows(len(vectors), MAX_ROWS)]
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        kept = np.flatnonzero(variances >= 1e-5 * variances[-1])[-WIDTH:]
        self.variances, self.crops = variances[kept].clip(1e-12), vectors @ axes[:, kept]

    def half_whitened(self) -> Floats:
        """One embedding for each track, from no labels at all."""
        return pool(unit_rows(self.crops * self.variances**-0.25), self.tracks)

    def learn(self, people: Indices) -> Floats:
        """One embedding for each track, on the axes where people differ most. −1 is left out.

        With Σ the covariance of all crops and W that within people, it keeps the generalised
        eigenvectors of (W + λI, Σ) with the smallest eigenvalues w, scaled by √(1/w − 1).
        """
        owners = people[self.tracks]
        rows = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :][:MAX_ROWS]
        crops, owners = self.crops[rows], np.unique(owners[rows], return_inverse=True)[1]
        sizes = np.bincount(owners).astype(np.float32)
        freedom = len(crops) - len(sizes)
        crops -= (members(owners) @ crops / sizes[:, None])[owners]
        # With few pairs, W is mostly the guess that half whitening makes.
        guess = np.sqrt(self.variances * self.variances.mean())
        within = (crops.T @ crops + np.diag(GUESS * guess)) / (freedom + GUESS)
        within[np.diag_indices_from(within)] += RIDGE * self.variances.mean()
        spread = np.sqrt(self.variances)
        ratios, axes = np.linalg.eigh(within / spread / spread[:, None])
        scales = np.sqrt((1 - ratios[:DIMS]).clip(0.02) / ratios[:DIMS])
        projection = axes[:, :DIMS] / spread[:, None] * scales
        return pool(unit_rows(self.crops @ projection), self.tracks)
