"""The `xqda` component."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Labels
from reid_xqda.pairs import Pairs
from reid_xqda.solvers import solve

EXACT_LIMIT = 2_000
"""`auto` is exact if there are no more images than this, or no more features."""


@dataclass
class Xqda:
    """Finds the directions in which different people differ more than two views of one person do.

    It learns from all pairs of images from different cameras, or from all pairs if nobody was
    seen by two cameras. With eigenvectors w and eigenvalues μ > 1 of (Σ_E, Σ_I + λI), the
    distance is Σ (1 − 1/μ)(wᵀ(x − z))².
    """

    reg: Annotated[
        float, Setting("λ, which is added to the diagonal of Σ_I.", above=0, at_most=1e6)
    ] = 1e-3
    solver: Annotated[
        Literal["auto", "exact", "fast"],
        Setting("auto is exact up to 2,000 images or features, and fast beyond."),
    ] = "auto"

    def fit(self, features: Floats, labels: Labels) -> Self:
        small = min(features.shape) <= EXACT_LIMIT
        exact = self.solver == "exact" or (self.solver == "auto" and small)
        directions, ratios = solve(features, Pairs(labels), self.reg, exact)
        if ratios[0] > 1:  # Otherwise nothing separates people, and the best direction must do.
            directions *= np.sqrt(1 - 1 / ratios)
        self.projection_ = np.ascontiguousarray(directions, np.float32)
        return self

    def transform(self, features: Floats) -> Floats:
        return features @ self.projection_
