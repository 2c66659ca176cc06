"""What xqda, nfst and kissme share. Each supplies only its `directions`."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Annotated, Any, Self

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import map_rows, nearest_stripe, sample_rows, take_rows, unit_rows
from reid_core.toolkit.gram import principal_axes
from reid_core.toolkit.onnx_graph import OnnxGraph, Value
from reid_core.toolkit.parallel import side_by_side
from reid_core.toolkit.progress import task
from reid_subspace.pairs import Matrix, Pairs
from reid_subspace.problems import MAX_GRAM, PCA_IMAGES, PCA_WIDTH, Problem, problems
from reid_subspace.spaces import Space
from reid_subspace.tuning import Choice, choose, people_seen_twice
from reid_subspace.whitening import FEW_PEOPLE, learn_whitening

STRIPES_SHARE = 1.5
"""How much the stripes weigh together, against the whole crop."""
WIDE = 50_000
FEW_ROWS = 16
"""Up to this many, reading 8 bits beats BLAS on 32."""
TRUSTED_IMAGES = 10_000
"""A stage that was trained on fewer adds less to other branches than its own score suggests."""
AXES_IMAGES = 4_000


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
    columns: Annotated[
        int | None,
        Setting("Use only this many features, those that vary most. It is quicker.", at_least=1),
    ] = None
    rounded: Annotated[
        bool, Setting("Keep projections in 8 bits, so that a few wide rows are embedded sooner.")
    ] = False

    gain_ = 1.0
    """Of whitened cosine. A block has its own."""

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
        vars(self).pop("_projections", None)
        if self.tunes and people_seen_twice(labels) < FEW_PEOPLE:
            self.whitening_axes_, self.shrinkage_ = learn_whitening(features, labels)
            self.gain_ = _trust(features, unseen) ** 0.5
            self.choices_: dict[str, Any] = {"rule": "whitened cosine (too few identities)"}
            return self
        if not self.columns or self.columns >= features.shape[1]:
            return self._fit_blocks(features, labels, unseen, heights)
        variances = take_rows(features, sample_rows(len(features), 1_000)).var(axis=0)
        kept = np.sort(np.argsort(-variances, kind="stable")[: self.columns])
        narrow = map_rows(partial(np.take, indices=kept, axis=1), features)
        self._fit_blocks(narrow, labels, unseen, None if heights is None else heights[kept])
        for block in self.blocks_:
            block["columns"] = kept if block["columns"] is None else kept[block["columns"]]
        return self

    def _fit_blocks(
        self, features: Floats, labels: Labels, unseen: Indices | None, heights: Floats | None
    ) -> Self:
        pairs, stripes = Pairs(labels), _stripes(heights, self.stripes)
        # A tuned λ is only good to a factor of three, which dwarfs float32's rounding.
        upcoming = problems(features, stripes, self.exact, rough=self.tunes and not self.exact)
        problem = next(upcoming)
        if self.reg is None:
            with task("Tuning"):
                solve = partial(self.directions, dims=self.dims)
                choice = choose(problem.space, labels, unseen, solve, problem.variance, self.unit)
            choice = replace(choice, weight=choice.weight * _trust(features, unseen))
            self.choices_ = choice.summary()
        else:
            choice = Choice(self.reg, float(self.unit or 0))
        self.unit_ = choice.unit
        if choice.reg is None:
            self._add(None, self._main_axes(features, unseen), choice.weight)
            return self

        relative_reg = choice.reg / problem.variance
        whole = 1 / (1 + STRIPES_SHARE) if stripes else 1.0
        self._add(None, self._learn(problem, pairs, choice.reg, self.dims), whole * choice.weight)
        with task("Fitting stripes", len(stripes)) as advance:
            for columns in stripes:
                del problem  # Two Gram matrices need not be in memory together.
                problem, dims = next(upcoming), self.dims and -(-self.dims // 2)
                projection = self._learn(problem, pairs, relative_reg * problem.variance, dims)
                self._add(columns, projection, (1 - whole) / len(stripes) * choice.weight)
                advance(1)
        return self

    def transform(self, features: Floats) -> Floats:
        if not self.blocks_:
            axes, shrinkage = self.whitening_axes_, self.shrinkage_
            whitened: Any = features - (features @ axes * shrinkage) @ axes.T
            return unit_rows(whitened, self.gain_)

        # A lone row waits on memory for wide projections, and two cores fetch them sooner.
        each = side_by_side if len(features) == 1 and features.size > WIDE else map
        parts = list(each(partial(self._project, features), range(len(self.blocks_))))
        embeddings, widths = np.concatenate(parts, axis=1), [part.shape[1] for part in parts]
        squares = np.add.reduceat(np.square(embeddings), [0, *accumulate(widths[:-1])], axis=1)
        gains = np.array([block["gain"] for block in self.blocks_], np.float32)
        scales: Any = gains * np.maximum(squares, 1e-30) ** np.float32(-self.unit_ / 2)
        return embeddings * scales.repeat(widths, axis=1)

    def to_onnx(self, graph: OnnxGraph, features: Value) -> Value:
        if not self.blocks_:
            along = graph.op("MatMul", features, self.whitening_axes_ * self.shrinkage_)
            removed = graph.op("MatMul", along, self.whitening_axes_.T)
            return graph.op("Mul", graph.shorten(graph.op("Sub", features, removed)), self.gain_)
        embeddings = []
        for block, projection in zip(self.blocks_, self._projections, strict=True):
            part = features
            if block["columns"] is not None:
                part = graph.op("Gather", part, block["columns"], axis=1)
            if projection is not None:
                part = graph.op("MatMul", part, projection)
            embeddings.append(graph.op("Mul", graph.shorten(part, self.unit_), block["gain"]))
        return graph.op("Concat", *embeddings, axis=1)

    def _project(self, features: Floats, number: int) -> Floats:
        block = self.blocks_[number]
        if "levels" in block and len(features) <= FEW_ROWS:
            from reid_subspace.rounding import project  # Numba takes a while to import.

            return project(features, block["columns"], block["levels"], block["steps"])
        part = features if block["columns"] is None else features.take(block["columns"], axis=1)
        return part if (projection := self._projections[number]) is None else part @ projection

    def _main_axes(self, features: Floats, unseen: Indices | None) -> Floats | None:
        """A trained network's features fill few directions. It takes many images to find them."""
        count, width = features.shape
        if unseen is None or not self.dims or self.dims >= width or count < AXES_IMAGES:
            return None
        sample = take_rows(features, sample_rows(count, AXES_IMAGES))
        return principal_axes(sample, self.dims)[0]

    def _learn(self, problem: Problem, pairs: Pairs, reg: float, dims: int | None) -> Floats:
        directions = self.directions(problem.space, pairs, reg, dims)
        return problem.projection(directions, normalise=self.tunes or self.stripes > 0)

    def _add(self, columns: Indices | None, projection: Floats | None, weight: float) -> None:
        weights: dict[str, Any] = {"projection": projection}
        if self.rounded and projection is not None:
            steps = np.abs(projection).max(axis=0).clip(1e-30) / 127
            levels = np.rint(projection / steps).T.astype(np.int8, order="C")
            weights = {"levels": levels, "steps": steps}
        self.blocks_.append({"columns": columns, **weights, "gain": weight**0.5})

    @cached_property
    def _projections(self) -> list[Floats | None]:
        return [
            block["levels"].T * block["steps"] if "levels" in block else block["projection"]
            for block in self.blocks_
        ]


def _trust(features: Floats, unseen: Indices | None) -> float:
    """What the branch's weight is multiplied by. Only a supervised stage leaves rows `unseen`."""
    return 1.0 if unseen is None else min(1.0, len(features) / TRUSTED_IMAGES) ** 0.5


def _stripes(heights: Floats | None, count: int) -> list[Indices]:
    """The columns nearest to each of `count` evenly spaced heights."""
    if heights is None or count < 2:
        return []
    nearest = nearest_stripe(heights, count)
    return [columns for n in range(count) if len(columns := np.flatnonzero(nearest == n))]
