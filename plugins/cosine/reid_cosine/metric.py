"""The `cosine` component."""

import numpy as np

from reid_core.contracts import Floats
from reid_core.toolkit.arrays import unit_rows


class Cosine:
    """Scales features to unit length, so that the distance is 2 − 2·cos of their angle."""

    def transform(self, features: Floats) -> Floats:
        return unit_rows(np.array(features, np.float32))
