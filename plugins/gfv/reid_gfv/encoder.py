"""The `gfv` and `fv` components."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Training
from reid_gfv.mixture import Mixture, fit_mixture
from reid_gfv.vectors import fisher_vectors, stripe_edges, stripe_heights, template

SAMPLE_IMAGES = 500
POINTS_PER_COMPONENT = 200
MIN_POINTS = 20_000

Components = Annotated[int, Setting("Components in the mixture.", at_least=1, at_most=4096)]
Floor = Annotated[
    float,
    Setting(
        "Added to each variance, as a share of the data's mean one.", at_least=1e-4, at_most=100
    ),
]
Stripes = Annotated[int, Setting("How many horizontal stripes.", at_least=1, at_most=1024)]
Roots = Annotated[
    int,
    Setting("How many signed square roots to take: 2 is the power 0.25.", at_least=1, at_most=3),
]


@dataclass
class Fv:
    """How a stripe's local vectors pull on the means and variances of a Gaussian mixture.

    It gives 2 × stripes × k × depth values.
    """

    k: Components = 256
    floor: Floor = 0.3
    stripes: Stripes = 8
    roots: Roots = 1

    supervised = False

    def fit(self, training: Training) -> Self:
        def learn() -> Mixture:
            return self.learn_codebook(training, lambda grids: grids)

        self.codebook_ = training.shared((__name__, self.k, self.floor), learn).arrays()
        return self

    def transform(self, grids: Floats) -> Floats:
        _, rows, columns, _ = grids.shape
        edges = stripe_edges(rows, self.stripes)
        return fisher_vectors(
            grids, Mixture(**self.codebook_), self.weights(columns), edges, self.roots
        )

    def width(self, grid: tuple[int, ...]) -> int:
        return 2 * min(self.stripes, grid[0]) * self.k * grid[2]

    def heights(self, width: int) -> Floats:
        return stripe_heights(width, self.codebook_["means"].size)

    def weights(self, columns: int) -> Floats:
        return np.ones(columns, np.float32)

    def learn_codebook(self, training: Training, convert: Callable[[Floats], Floats]) -> Mixture:
        """Fit a mixture to a sample of the local vectors that `convert` makes of the input."""
        rng = np.random.default_rng(training.seed)
        images = np.sort(rng.permutation(len(training.labels))[:SAMPLE_IMAGES])
        grids = np.concatenate(list(training.map(convert, images)))
        points = grids.reshape(-1, grids.shape[-1])
        chosen = rng.permutation(len(points))[: max(MIN_POINTS, POINTS_PER_COMPONENT * self.k)]
        return fit_mixture(points[chosen], self.k, self.floor, rng)


class Gfv(Fv):
    """A Fisher vector in which a Gaussian template weights the columns, to mute the background.

    It gives 2 × stripes × k × depth values.
    """

    def weights(self, columns: int) -> Floats:
        return template(columns)
