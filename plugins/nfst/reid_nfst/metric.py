"""The `nfst` component."""

from dataclasses import dataclass

import numpy as np

from reid_subspace.kernels import KernelLearner
from reid_subspace.pairs import Matrix, Pairs
from reid_subspace.spaces import Space, orthonormaliser


@dataclass
class Nfst(KernelLearner):
    """Projects onto an orthonormal basis of (Σ_I + λI)⁻¹ times the identities' means.

    As λ falls that becomes the paper's null space, where each person's training images meet in
    one point; nfst(reg=1e-9, kernel=rbf) is the paper's method. A larger λ still works when
    there are more images than features, and so no null space.
    """

    def directions(self, space: Space, pairs: Pairs, reg: float, dims: int | None) -> Matrix:
        basis = space.regressor(pairs, reg)(pairs.identity_targets())
        projected = space.project(basis)
        straighten = orthonormaliser(space.overlaps(basis, projected))
        # Any orthonormal basis gives the same distances. This one puts the widest spread first.
        coordinates = projected @ straighten
        rotation = np.linalg.eigh(coordinates.T @ coordinates)[1][:, ::-1][:, :dims]
        return basis @ (straighten @ rotation)
