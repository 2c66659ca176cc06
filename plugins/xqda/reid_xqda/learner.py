"""What xqda, nfst and kissme share. Each supplies only its `directions`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import map_rows, take_rows, unit_rows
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
            return self._whiten(features, labels, "too few identities")
        pairs = Pairs(labels)
        reduced, axes = _reduced(features)
        space = self._space(reduced)
        variance = _variance(features)
        if self.reg is None:
            with task("Tuning"):
                solve = partial(self.directions, dims=self.dims)
                choice = choose(space, labels, unseen, solve, variance, self.unit)
            if choice is None:
                return self._whiten(features, labels, "cosine validated better")
            self.choices_: dict[str, Any] = choice.summary()
        else:
            choice = Choice(self.reg, float(self.unit or 0))
        self.unit_ = choice.unit

        def learn(
            space: Space, reduced: Floats, axes: Floats | None, reg: float, dims: int | None
        ) -> Floats:
            weights = self.directions(space, pairs, reg, dims)
            weights = combine_rows(reduced, weights) if isinstance(space, Wide) else weights
            return np.ascontiguousarray(weights if axes is None else axes @ weights, np.float32)

        def add(part: Floats, columns: Indices | None, projection: Floats, share: float) -> None:
            if self.tunes or self.stripes:
                projection /= typical_length(_sample(part) @ projection)
            gain = (share * choice.weight) ** 0.5
            self.blocks_.append({"columns": columns, "projection": projection, "gain": gain})

        stripes = _stripes(heights, self.stripes)
        whole = 1 / (1 + STRIPES_SHARE) if stripes else 1.0
        add(features, None, learn(space, reduced, axes, choice.reg, self.dims), whole)
        del space, reduced, axes
        with task("Fitting stripes", len(stripes)) as advance:
            for columns in stripes:
                stripe = map_rows(partial(np.take, indices=columns, axis=1), features)
                reduced, axes = _reduced(stripe)
                space = self._space(reduced)
                reg, dims = (
                    choice.reg * _variance(stripe) / variance,
                    self.dims and -(-self.dims // 2),
                )
                add(
                    stripe,
                    columns,
                    learn(space, reduced, axes, reg, dims),
                    (1 - whole) / len(stripes),
                )
                advance(1)
        return self

    def transform(self, features: Floats) -> Floats:
        if not self.blocks_:
            axes, shrinkage = self.whitening_axes_, self.shrinkage_
            return unit_rows(features - (features @ axes * shrinkage) @ axes.T)
        embeddings = []
        for block in self.blocks_:
            part = features if block["columns"] is None else features.take(block["columns"], axis=1)
            embeddings.append(shorten(part @ block["projection"], self.unit_) * block["gain"])
        return np.concatenate(embeddings, axis=1)

    def _space(self, features: Floats) -> Space:
        # With very many images, one pass for the covariances is cheaper than iterating.
        return space_of(features, True if len(features) > MAX_GRAM else self.exact)

    def _whiten(self, features: Floats, labels: Labels, why: str) -> Self:
        self.whitening_axes_, self.shrinkage_ = learn_whitening(features, labels)
        self.choices_ = {"rule": f"whitened cosine ({why})"}
        return self


def _sample(features: Floats, count: int = 500) -> Floats:
    return take_rows(features, np.sort(np.random.default_rng(0).permutation(len(features))[:count]))


def _variance(features: Floats) -> float:
    return float(_sample(features, 200).var(axis=0).sum()) or 1.0


def _reduced(features: Floats) -> tuple[Floats, Floats | None]:
    """The features to learn on and, if they had to be reduced, the axes that they are on."""
    if len(features) <= MAX_GRAM or features.shape[1] <= PCA_WIDTH:
        return features, None
    with task("Reducing features"):
        axes, _ = principal_axes(_sample(features, PCA_IMAGES), PCA_WIDTH)
        return map_rows(lambda rows: rows @ axes, features), axes


def _stripes(heights: Floats | None, count: int) -> list[Indices]:
    """The columns nearest to each of `count` evenly spaced heights."""
    if heights is None or count < 2:
        return []
    nearest = np.ceil(heights * (count + 1) - 1.5).clip(0, count - 1)
    return [columns for n in range(count) if len(columns := np.flatnonzero(nearest == n))]
