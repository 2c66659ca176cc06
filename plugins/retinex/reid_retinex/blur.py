"""Young and van Vliet's recursive Gaussian, whose cost does not grow with σ."""

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats
from reid_core.toolkit.jit import helper, kernel

SIGMAS = (5.0, 20.0)


@kernel
def blur(planes: Floats, sigma: float, lag: int) -> Floats:
    """Blur each plane along both axes, and shift it `lag` pixels down and to the right."""
    q = 0.98711 * sigma - 0.96330
    b = 1.57825 + 2.44413 * q + 1.4281 * q**2 + 0.422205 * q**3
    feedback = (
        (2.44413 * q + 2.85619 * q**2 + 1.26661 * q**3) / b,
        -(1.4281 * q**2 + 1.26661 * q**3) / b,
        0.422205 * q**3 / b,
    )
    blurred = np.empty_like(planes)
    for index in range(len(planes)):
        across = _down_the_rows(planes[index].T, feedback, lag)
        blurred[index] = _down_the_rows(across.T, feedback, lag)
    return blurred


@helper
def _down_the_rows(plane: Floats, feedback: tuple[float, float, float], lag: int) -> Floats:
    a1, a2, a3 = feedback
    gain = 1 - a1 - a2 - a3
    rows, columns = plane.shape
    # Three rows of padding start each pass. In float32 the feedback would amplify rounding.
    u, v = np.empty((rows + 3, columns)), np.empty((rows + 3, columns))
    for y in range(rows + 3):
        for x in range(columns):
            u[y, x] = plane[max(y - 3, 0), x]
    for y in range(rows):
        for x in range(columns):
            u[y + 3, x] = gain * u[y + 3, x] + a1 * u[y + 2, x] + a2 * u[y + 1, x] + a3 * u[y, x]
    for y in range(rows, rows + 3):
        for x in range(columns):
            v[y, x] = u[rows + 2, x]
    for y in range(rows - 1, -1, -1):
        source, out, one, two, three = u[y + 3 - lag], v[y], v[y + 1], v[y + 2], v[y + 3]
        for x in range(columns):
            out[x] = gain * source[x] + a1 * one[x] + a2 * two[x] + a3 * three[x]
    return v[:rows].astype(f32)
