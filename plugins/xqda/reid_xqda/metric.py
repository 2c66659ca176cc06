"""The `xqda` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

from reid_core import Setting
from reid_subspace.kernels import KernelLearner
from reid_subspace.pairs import Matrix, Pairs
from reid_subspace.solvers import discriminants
from reid_subspace.spaces import Space


@dataclass
class Xqda(KernelLearner):
    """Finds the directions in which different people differ more than two views of one person do.

    It learns from all pairs of images from different cameras, or from all pairs if nobody was
    seen by two cameras. With eigenvectors w and eigenvalues μ > 1 of (Σ_E, Σ_I + λI), the
    distance is Σ (1 − 1/μ)(wᵀ(x − z))².
    """

    solver: Annotated[
        Literal["auto", "exact", "fast"],
        Setting("auto is exact up to 2,000 images or features, and fast beyond."),
    ] = "auto"

    @property
    def exact(self) -> bool | None:
        return None if self.solver == "auto" else self.solver == "exact"

    def directions(self, space: Space, pairs: Pairs, reg: float, dims: int | None) -> Matrix:
        return discriminants(space, pairs, reg, dims)
