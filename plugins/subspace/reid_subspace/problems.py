"""The whole crop's features, and each stripe's, in a form whose cost stays linear."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import map_rows, sample_rows, take_rows
from reid_core.toolkit.gram import combine_rows, principal_axes
from reid_core.toolkit.progress import task
from reid_subspace.pairs import Matrix
from reid_subspace.spaces import Wide, space_of
from reid_subspace.tuning import typical_length

MAX_GRAM = 20_000
"""Beyond this many images, wide features are first reduced by PCA."""
PCA_WIDTH, STRIPE_WIDTH, PCA_IMAGES = 4_096, 1_024, 8_192


class Problem:
    """Features as a `Space`. If they have been reduced, `axes` lead back to the real ones."""

    def __init__(
        self, features: Floats, exact: bool | None, rough: bool, axes: Floats | None = None
    ) -> None:
        self._features, self._axes = features, axes
        self.variance = float(_sample(features, 200).var(axis=0).sum()) or 1.0
        # With very many images, one pass for the covariances is cheaper than iterating.
        self.space = space_of(features, True if len(features) > MAX_GRAM else exact, rough)

    def projection(self, directions: Matrix, normalise: bool) -> Floats:
        """Weights on the real features, if asked so scaled that embeddings are about 1 long."""
        if isinstance(self.space, Wide):
            weights = combine_rows(self._features, directions)
        else:
            weights = np.ascontiguousarray(directions, np.float32)
        if normalise:
            weights /= typical_length(self._embed_sample(directions, weights))
        return weights if self._axes is None else self._axes @ weights

    def _embed_sample(self, directions: Matrix, weights: Floats) -> Matrix:
        rows = sample_rows(len(self._features), 500)
        if not isinstance(self.space, Wide):
            return take_rows(self._features, rows) @ weights
        # The Gram matrix has them but for their mean's offset, which any one row gives.
        centred = self.space.gram[rows] @ directions
        return centred - centred[:1] + take_rows(self._features, rows[:1]) @ weights


def problems(
    features: Floats, stripes: Sequence[Indices], exact: bool | None, rough: bool = False
) -> Iterator[Problem]:
    """One for all the columns, and then one for each stripe's."""
    if len(features) <= MAX_GRAM or features.shape[1] <= PCA_WIDTH:
        yield Problem(features, exact, rough)
        for columns in stripes:
            take = partial(np.take, indices=columns, axis=1)
            yield Problem(map_rows(take, features), exact, rough)
        return

    with task("Reducing features"):
        axes = _all_axes(_sample(features, PCA_IMAGES), stripes)

        def reduce(rows: Floats) -> Floats:
            parts = (rows, *(rows.take(columns, axis=1) for columns in stripes))
            return np.hstack(list(map(np.matmul, parts, axes, strict=True)))

        reduced = map_rows(reduce, features)  # In one pass, since they may have to come from disk.
    edges = np.cumsum([each.shape[1] for each in axes[:-1]], dtype=int)
    for part, each in zip(np.split(reduced, edges, axis=1), axes, strict=True):
        yield Problem(map_rows(np.copy, part) if stripes else part, exact, rough, each)


def _all_axes(sample: Floats, stripes: Sequence[Indices]) -> list[Floats]:
    narrow = (principal_axes(sample[::2, c], STRIPE_WIDTH)[0] for c in stripes)
    return [principal_axes(sample, PCA_WIDTH)[0], *narrow]


def _sample(features: Floats, count: int) -> Floats:
    return take_rows(features, sample_rows(len(features), count))
