"""The `kissme` component."""

from dataclasses import dataclass

import numpy as np

from reid_subspace.learner import Learner
from reid_subspace.pairs import Matrix, Pairs
from reid_subspace.spaces import Space, add_ridge

MAX_COMPONENTS, IMAGES_PER_COMPONENT = 200, 8


@dataclass
class Kissme(Learner):
    """Reduces by PCA to dims, and then takes M = Σ_I⁻¹ − Σ_E⁻¹ without its negative part.

    It uses every cross-camera pair. If dims is unset, it is an eighth of the number of images,
    up to 200. λ is added to both covariances; the paper has none, which reg=1e-9 restores.
    """

    def directions(self, space: Space, pairs: Pairs, reg: float, dims: int | None) -> Matrix:
        count = dims or int(np.clip(pairs.images // IMAGES_PER_COMPONENT, 2, MAX_COMPONENTS))
        axes = space.principal(count)
        same, different = (
            np.linalg.inv(add_ridge(covariance, reg))
            for covariance in pairs.covariances(space.project(axes))
        )
        values, vectors = np.linalg.eigh(same - different)
        kept = max(1, int(np.count_nonzero(values > 0)))
        return axes @ (vectors[:, -kept:] * np.sqrt(values[-kept:].clip(1e-6))).astype(axes.dtype)
