"""Linear algebra that stays in single precision, where NumPy's would double it."""

import numpy as np

from reid_core.contracts import Floats
from reid_core.toolkit.jit import kernel


@kernel
def eigh(symmetric: Floats) -> tuple[Floats, Floats]:
    return np.linalg.eigh(symmetric)
