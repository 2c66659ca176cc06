"""Choose λ, and how far to scale embeddings to unit length, on held-out identities.

Every candidate is fitted from one Gram matrix, so the features are not read again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from reid_core.contracts import Floats, Labels
from reid_core.data.cameras import viewpoints
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import take_rows
from reid_core.toolkit.distances import rough_distances, squared_norms
from reid_core.toolkit.gram import centred_gram
from reid_subspace.pairs import Matrix, Pairs
from reid_subspace.spaces import Space, Wide

USUAL_REG, STEP, MAX_STEPS = 3e-4, 10**0.5, 6
"""λ starts at this share of the features' variance, and moves by this factor at a time."""
USUAL_UNIT, UNITS = 0.5, (0.0, 0.5, 1.0)
NOISE = 0.004
"""A difference in mAP smaller than this decides nothing."""
MIN_SHARE = 0.1
FOLDS, ENOUGH_QUERIES = 4, 600
MAX_TRAINING, MAX_VALIDATION, MAX_EACH = 3_000, 1_200, 40

Solve = Callable[[Space, Pairs, float], Matrix]


@dataclass(frozen=True)
class Choice:
    reg: float | None
    """None if plain cosine validated better than any."""
    unit: float
    weight: float = 1.0
    """Makes distances roughly log-likelihood ratios, so that several metrics' can be summed."""
    score: float | None = None

    def summary(self) -> dict[str, Any]:
        how = {"rule": "usual values (nobody to validate on)"}
        measured = {"validation_map": round(100 * self.score, 2)} if self.score else how
        if self.reg is None:
            return {"rule": "cosine (it validated better)", **measured}
        return {"reg": float(f"{self.reg:.3g}"), "unit": self.unit, **measured}


def shorten(embeddings: Floats, unit: float) -> Floats:
    """Divide each embedding by this power of its length."""
    if not unit:
        return embeddings
    squares = np.maximum(squared_norms(embeddings), 1e-30)
    return embeddings * squares[:, None] ** np.float32(-unit / 2)


def typical_length(embeddings: Matrix) -> float:
    return float(np.sqrt(squared_norms(embeddings).mean())) or 1.0


class Fold:
    """Some identities to learn from, and others to score on."""

    def __init__(self, gram: Matrix, labels: Labels, held: Indices) -> None:
        train = np.setdiff1d(np.arange(len(labels)), held)
        self.pairs, self.people = Pairs(labels[train]), people_seen_twice(labels[train])
        products = gram[:, train] - gram[np.ix_(train, train)].mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        self.space = Wide(products[train], exact=len(train) <= 600)
        self.products, self.held_gram = products[held], gram[np.ix_(held, held)]

        identities, cameras = labels.identities[held], viewpoints(labels.cameras[held])
        same = identities[:, None] == identities
        others = ~np.eye(len(held), dtype=bool)
        across = cameras[:, None] != cameras
        self.counted = across if (same & across).any() else others
        self.right = same & self.counted

    def embed(self, solve: Solve, reg: float) -> Floats:
        directions = solve(self.space, self.pairs, reg)
        length = typical_length(self.space.gram[::4] @ directions)
        return (self.products @ directions / length).astype(np.float32)

    def average_precisions(self, distances: Matrix) -> Matrix:
        order = np.where(self.counted, distances, np.inf).argsort(axis=1)
        hits = np.take_along_axis(self.right, order, axis=1)[self.right.any(axis=1)]
        precisions = hits.cumsum(axis=1) / np.arange(1, len(distances) + 1)
        return (precisions * hits).sum(axis=1) / hits.sum(axis=1)

    def cosine_distances(self) -> Matrix:
        lengths = np.sqrt(np.diag(self.held_gram).clip(1e-30))
        return 2 - 2 * self.held_gram / lengths / lengths[:, None]

    def evidence(self, distances: Matrix) -> float:
        """The slope of the log-likelihood ratio, if both kinds of distance were Gaussian."""
        right, wrong = distances[self.right], distances[self.counted & ~self.right]
        spread = (right.var() + wrong.var()) / 2 if len(wrong) else 0
        return max(float((wrong.mean() - right.mean()) / spread), 1e-3) if spread else 1.0


def choose(
    space: Space,
    labels: Labels,
    unseen: Indices | None,
    solve: Solve,
    variance: float,
    unit: float | None,
) -> Choice:
    folds = list(_folds(space, labels, unseen))
    usual_unit = USUAL_UNIT if unit is None else float(unit)
    if not folds:
        return Choice(USUAL_REG * variance, usual_unit)

    def reg(step: int) -> float:
        return USUAL_REG * variance * STEP**step

    @cache
    def embeddings(step: int) -> list[Floats]:
        return [fold.embed(solve, reg(step)) for fold in folds]

    def distances(step: int, power: float) -> list[Matrix]:
        scaled = (shorten(embedded, power) for embedded in embeddings(step))
        return [rough_distances(embedded, embedded) for embedded in scaled]

    def mean_precision(matrices: list[Matrix]) -> float:
        return float(
            np.concatenate(list(map(Fold.average_precisions, folds, matrices, strict=True))).mean()
        )

    @cache
    def score(step: int, power: float = usual_unit) -> float:
        return mean_precision(distances(step, power))

    step = 0
    for direction in (-1, 1):
        while 0 <= step * direction < MAX_STEPS and score(step + direction) > score(step) + NOISE:
            step += direction
    powers = UNITS if unit is None else (usual_unit,)
    power = max(powers, key=lambda p: score(step, p) + NOISE * (p == usual_unit))

    def weight(matrices: list[Matrix]) -> float:
        return float(np.mean(list(map(Fold.evidence, folds, matrices, strict=True))))

    cosines = [fold.cosine_distances() for fold in folds]
    if mean_precision(cosines) > score(step, power) + NOISE:
        return Choice(None, 1.0, weight(cosines), mean_precision(cosines))
    # Like a prior, the best λ falls as one over the number of people, and a fold has only some.
    share = max(MIN_SHARE, folds[0].people / people_seen_twice(labels))
    return Choice(reg(step) * share, power, weight(distances(step, power)), score(step, power))


def people_seen_twice(labels: Labels) -> int:
    return int(np.count_nonzero(np.unique(labels.identities, return_counts=True)[1] > 1))


def _folds(space: Space, labels: Labels, unseen: Indices | None) -> Iterator[Fold]:
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(labels))
    order = shuffled[labels.identities[shuffled].argsort(kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(labels.identities[order])) + 1)
    people = [groups[n][:MAX_EACH] for n in rng.permutation(len(groups)) if len(groups[n]) > 1]
    if unseen is None:
        people = _first(people, MAX_TRAINING * FOLDS // (FOLDS - 1))
        held = [people[fold::FOLDS] for fold in range(FOLDS)]
        held = held[: -(-ENOUGH_QUERIES // sum(map(len, held[0])))]
    else:
        hidden = set(unseen.tolist())
        held = [_first([rows for rows in people if rows[0] in hidden], MAX_VALIDATION)]
        people = _first([rows for rows in people if rows[0] not in hidden], MAX_TRAINING) + held[0]
    if len(held[0]) < 4:
        return
    rows = np.sort(np.concatenate(people))
    if isinstance(space, Wide):
        gram = space.gram[np.ix_(rows, rows)].astype(np.float32)
    else:
        gram = centred_gram(take_rows(space.features, rows), np.float32)
    for validation in held:
        yield Fold(gram, labels[rows], rows.searchsorted(np.concatenate(validation)))


def _first(people: list[Indices], images: int) -> list[Indices]:
    return people[: int(np.cumsum([len(rows) for rows in people]).searchsorted(images)) + 1]
