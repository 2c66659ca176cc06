"""What xqda, nfst and kissme share. Each supplies only its `directions`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import map_rows, sample_rows, take_rows, unit_rows
from reid_core.toolkit.gram import combine_rows, principal_axes
from reid_core.toolkit.progress import task
from reid_xqda.pairs import Matrix, Pairs
from reid_xqda.spaces import Space, Wide, space_of
from reid_xqda.tuning import Choice, choose, people_seen_twice, shorten, typical_length
from reid_xqda.whitening import FEW_PEOPLE, learn_whitening

MAX_GRAM = 20_000
"""Beyond this many images, features are first reduced by PCA, so that the cost stays linear."""
PCA_WIDTH, PCA_IMAGES = 4_096, 8_192
STRIPES_SHARE = 1.5
"""How much the stripes weigh together, against the whole crop."""


@dataclass
class Learner:
    """Learns a projection for the whole crop and, if asked, one for each stripe of it."""

    reg: Annotated[
        float | None,
        Setting(
            "λ, which is added to the same-person covariance. Giving it turns self-tuning off.",
            above=0,
            at_most=1e6,
        ),
    ] = None
    unit: Annotated[
        bool | float | None,
        Setting(
            "Scale embeddings to unit length; 0.5 goes half way. It is tuned along with reg.",
            at_least=0,
            at_most=1,
        ),
    ] = None
    dims: Annotated[
        int | None, Setting("Keep at most this many directions, and half for a stripe.", at_least=1)
    ] = None
    stripes: Annotated[
        int, Setting("Add a metric for each of this many stripes.", at_least=0, at_most=32)
    ] = 0

    @property
    def tunes(self) -> bool:
        return self.reg is None

    @property
    def exact(self) -> bool | None:
        """Whether to solve exactly, or None to go by the problem's size."""
        return None

    def directions(self, space: Space, pairs: Pairs, reg: float, dims: int | None) -> Matrix:
        """The columns of a projection, in the space's own terms."""
        raise NotImplementedError

    def memory(self, images: int, width: int) -> int:
        side = min(images if images <= MAX_GRAM else PCA_IMAGES, width)
        kept = min(side, self.dims or 2_000) + (PCA_WIDTH if images > MAX_GRAM else 0)
        return (64 if self.exact else 8) * side**2 + 4 * width * kept

    def fit(
        self,
        features: Floats,
        labels: Labels,
        unseen: Indices | None = None,
        heights: Floats | None = None,
    ) -> Self:
        self.blocks_: list[dict[str, Any]] = []
        if self.tunes and people_seen_twice(labels) < FEW_PEOPLE:
            self.whitening_axes_, self.shrinkage_ = learn_whitening(features, labels)
            self.choices_: dict[str, Any] = {"rule": "whitened cosine (too few identities)"}
            return self
        pairs, problem = Pairs(labels), _Problem(features, self.exact)
        if self.reg is None:
            with task("Tuning"):
                solve = partial(self.directions, dims=self.dims)
                choice = choose(problem.space, labels, unseen, solve, problem.variance, self.unit)
            self.choices_ = choice.summary()
        else:
            choice = Choice(self.reg, float(self.unit or 0))
        self.unit_ = choice.unit
        if choice.reg is None:
            self._add(None, None, choice.weight)
            return self

        stripes, relative_reg = _stripes(heights, self.stripes), choice.reg / problem.variance
        whole = 1 / (1 + STRIPES_SHARE) if stripes else 1.0
        self._add(None, self._learn(problem, pairs, choice.reg, self.dims), whole * choice.weight)
        with task("Fitting stripes", len(stripes)) as advance:
            for columns in stripes:
                del problem  # Two Gram matrices need not be in memory together.
                stripe = map_rows(partial(np.take, indices=columns, axis=1), features)
                problem, dims = _Problem(stripe, self.exact), self.dims and -(-self.dims // 2)
                projection = self._learn(problem, pairs, relative_reg * problem.variance, dims)
                self._add(columns, projection, (1 - whole) / len(stripes) * choice.weight)
                advance(1)
        return self

    def transform(self, features: Floats) -> Floats:
        if not self.blocks_:
            axes, shrinkage = self.whitening_axes_, self.shrinkage_
            whitened: Any = features - (features @ axes * shrinkage) @ axes.T
            return unit_rows(whitened)
        embeddings = []
        for block in self.blocks_:
            part = features if block["columns"] is None else features.take(block["columns"], axis=1)
            projected = part if block["projection"] is None else part @ block["projection"]
            embeddings.append(shorten(projected, self.unit_) * block["gain"])
        return np.concatenate(embeddings, axis=1)

    def _learn(self, problem: "_Problem", pairs: Pairs, reg: float, dims: int | None) -> Floats:
        projection = problem.feature_weights(self.directions(problem.space, pairs, reg, dims))
        if self.tunes or self.stripes:
            projection /= typical_length(_sample(problem.features) @ projection)
        return projection

    def _add(self, columns: Indices | None, projection: Floats | None, weight: float) -> None:
        self.blocks_.append({"columns": columns, "projection": projection, "gain": weight**0.5})


class _Problem:
    """Features as a `Space`. Those of very many images are first reduced by PCA."""

    def __init__(self, features: Floats, exact: bool | None) -> None:
        self.features = self._reduced = features
        self.variance = float(_sample(features, 200).var(axis=0).sum()) or 1.0
        self._axes: Floats | None = None
        many = len(features) > MAX_GRAM
        if many and features.shape[1] > PCA_WIDTH:
            with task("Reducing features"):
                self._axes = axes = principal_axes(_sample(features, PCA_IMAGES), PCA_WIDTH)[0]
                self._reduced = map_rows(lambda rows: rows @ axes, features)
        # With very many images, one pass for the covariances is cheaper than iterating.
        self.space = space_of(self._reduced, True if many else exact)

    def feature_weights(self, directions: Matrix) -> Floats:
        if isinstance(self.space, Wide):
            directions = combine_rows(self._reduced, directions)
        weights = directions if self._axes is None else self._axes @ directions
        return np.ascontiguousarray(weights, np.float32)


def _sample(features: Floats, count: int = 500) -> Floats:
    return take_rows(features, sample_rows(len(features), count))


def _stripes(heights: Floats | None, count: int) -> list[Indices]:
    """The columns nearest to each of `count` evenly spaced heights."""
    if heights is None or count < 2:
        return []
    nearest = np.ceil(heights * (count + 1) - 1.5).clip(0, count - 1)
    return [columns for n in range(count) if len(columns := np.flatnonzero(nearest == n))]
