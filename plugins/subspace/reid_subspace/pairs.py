"""Sums over pairs of images, without listing the pairs.

The sum of (x − z)(x − z)ᵀ over a graph's edges is XᵀLX, where L is its Laplacian. Joining all
cross-camera pairs within a group gives a Laplacian whose square root S has a closed form:

    (SX)ᵢ = √(n − m)·(xᵢ − view's mean) + √n·(view's mean − group's mean)

where image i's group has n images, and m of them, its view, share its camera.
"""

from typing import Any

import numpy as np
import scipy  # It loads scipy.sparse on first use, which embedding never comes to.
from numpy.typing import DTypeLike, NDArray

from reid_core import InputError
from reid_core.contracts import Labels
from reid_core.data.cameras import viewpoints
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import release
from reid_core.toolkit.gram import sum_of_squares
from reid_core.toolkit.parallel import runs

Matrix = NDArray[Any]
MAX_TARGETS = 2_000


class CrossViewPairs:
    """The pairs of images that share a group but not a camera."""

    def __init__(self, groups: Indices, cameras: Indices) -> None:
        _, group, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
        _, view, view_sizes = np.unique(
            group * (cameras.max() + 1) + cameras, return_inverse=True, return_counts=True
        )
        n, m = group_sizes[group], view_sizes[view]
        self.count = int((n - m).sum()) // 2
        # An image that is alone in its view is that view's mean, which so needs no row.
        own = np.sqrt(np.where(m > 1, n - m, n))
        shared = np.flatnonzero(view_sizes > 1)
        self.group_means = _membership(group, 1 / n).T.tocsr()
        self._own = own[:, None]
        self._means = scipy.sparse.vstack(
            [_membership(view, 1 / m)[:, shared].T, self.group_means], "csr"
        )
        self._spread = scipy.sparse.hstack(
            [_membership(view, np.sqrt(n) - own)[:, shared], _membership(group, -np.sqrt(n))], "csr"
        )

    def root(self, matrix: Matrix) -> Matrix:
        """S·matrix, scaled so that SᵀS averages over the pairs."""
        means = self._means.astype(matrix.dtype) @ matrix
        return self._root_rows(matrix, means, slice(None), matrix.dtype)

    def covariance(self, features: Matrix, dtype: DTypeLike) -> Matrix:
        """The mean of (x − z)(x − z)ᵀ over the pairs."""
        means = weighted_sums(self._means, features, dtype)
        pieces = runs(len(features), 2048)
        blocks = (self._root_rows(features, means, rows, dtype).T for rows in pieces)
        return sum_of_squares(blocks, features.shape[1], dtype)

    def _root_rows(self, matrix: Matrix, means: Matrix, rows: slice, dtype: DTypeLike) -> Matrix:
        scale = self.count**-0.5
        result = (self._spread[rows] * scale).astype(dtype) @ means
        result += (self._own[rows] * scale).astype(dtype) * matrix[rows]
        release(matrix)
        return result


class Pairs:
    """XQDA's two kinds of pair: same person, and different people."""

    def __init__(self, labels: Labels) -> None:
        identities, self.images = labels.identities, len(labels)
        if len(np.unique(identities)) < 2:
            raise InputError(
                "This metric needs two training identities, so four in all when they are halved. "
                "Add people, leave its reg unset, or use -m cosine."
            )
        cameras = viewpoints(labels.cameras)
        self.same = CrossViewPairs(identities, cameras)
        if not self.same.count:  # Nobody was seen by two cameras.
            cameras = np.arange(len(labels))
            self.same = CrossViewPairs(identities, cameras)
        self.all = CrossViewPairs(np.zeros_like(identities), cameras)
        if not self.same.count:
            raise InputError(
                "This metric needs two training images of the same person, and each has only one. "
                "Add images, leave its reg unset, or use -m cosine."
            )

    def covariances(self, features: Matrix, dtype: DTypeLike = np.float64) -> tuple[Matrix, Matrix]:
        """Σ_I and Σ_E."""
        intra = self.same.covariance(features, dtype)
        return intra, self._different(self.all.covariance(features, dtype), intra)

    def identity_targets(self) -> Matrix:
        """Columns Y for which XᵀY is the identities' centred means, or random mixtures of them."""
        means = self.same.group_means.T.astype(np.float32)
        if means.shape[1] > MAX_TARGETS:
            shape = means.shape[1], MAX_TARGETS
            targets = means @ np.random.default_rng(0).standard_normal(shape, np.float32)
        else:
            targets = means.toarray()
        targets -= targets.mean(axis=0)
        return targets

    def extra_laplacian(self, matrix: Matrix) -> Matrix:
        """L·matrix, where Σ_E = XᵀLX."""
        return self._different(*(pairs.root(pairs.root(matrix)) for pairs in (self.all, self.same)))

    def _different(self, over_all: Matrix, over_same: Matrix) -> Matrix:
        """The mean over pairs of different people, from the two other means."""
        share = self.same.count / self.all.count
        return (over_all - share * over_same) / (1 - share)


def weighted_sums(weights: Any, features: Matrix, dtype: DTypeLike) -> Matrix:
    """A sparse matrix times the features, which are neither copied whole nor kept in memory."""
    sums = np.zeros((weights.shape[0], features.shape[1]), dtype)
    columns = weights.astype(dtype).tocsc()
    for rows in runs(len(features), 2048):
        piece = columns[:, rows].tocsr()
        touched = np.flatnonzero(np.diff(piece.indptr))
        sums[touched] += piece[touched] @ features[rows]
        release(features)
    return sums


def _membership(members: Indices, values: Matrix) -> Any:
    """A sparse matrix with each image's value in the column of its set."""
    return scipy.sparse.csr_array((values, (np.arange(len(members)), members)))
