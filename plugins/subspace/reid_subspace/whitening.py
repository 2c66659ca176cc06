"""The rule for when there are too few people to learn a subspace from.

A subspace spanned by a few people discards most of what tells others apart. This keeps every
direction, and only shrinks those in which one person's images vary. With no such images it is
cosine.
"""

import numpy as np

from reid_core.contracts import Floats, Labels
from reid_core.toolkit.arrays import sample_rows, take_rows
from reid_core.toolkit.gram import principal_axes

FEW_PEOPLE = 30
MAX_IMAGES, MAX_AXES = 2_000, 256
RIDGE = 3e-4
"""As a share of the features' variance."""


def learn_whitening(features: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """Orthonormal axes, and the share of each to remove."""
    rows = sample_rows(len(features), MAX_IMAGES)
    deviations, identities = take_rows(features, rows), labels.identities[rows]
    ridge = RIDGE * (float(deviations.var(axis=0).sum()) or 1.0)
    for identity in np.unique(identities):
        deviations[identities == identity] -= deviations[identities == identity].mean(axis=0)
    axes, variances = principal_axes(deviations, MAX_AXES)
    return axes, (1 - np.sqrt(ridge / (ridge + variances))).astype(np.float32)
