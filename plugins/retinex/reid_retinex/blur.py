"""Young and van Vliet's recursive Gaussian, whose cost does not grow with σ."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.pixels import Real

SIGMAS = (5.0, 20.0)
Weights = tuple[Real, Real, Real]
Planes = NDArray[np.floating[Any]]


@kernel
def blur(planes: Planes, sigma: float, lag: int) -> Planes:
    """Blur each plane in its own precision, and shift it `lag` pixels down and to the right."""
    q = 0.98711 * sigma - 0.96330
    b = 1.57825 + 2.44413 * q + 1.4281 * q**2 + 0.422205 * q**3
    a1 = (2.44413 * q + 2.85619 * q**2 + 1.26661 * q**3) / b
    a2, a3 = -(1.4281 * q**2 + 1.26661 * q**3) / b, 0.422205 * q**3 / b
    real = planes.dtype.type
    weights = real(1 - a1 - a2 - a3), real(-a2 - a3), real(-a3)
    _, height, width = planes.shape
    blurred, across = np.empty_like(planes), np.empty((width, height), real)
    for index in range(len(planes)):
        _blur_rows(planes[index], weights, lag, across)
        _blur_rows(across, weights, lag, blurred[index])
    return blurred


@helper
def _blur_rows(plane: Planes, weights: Weights, lag: int, out: Planes) -> None:
    """Run the recurrence along the rows, forwards and then backwards.

    The result is transposed, so that all rows advance together, and a second call undoes it.
    """
    rows, columns = plane.shape
    state = np.empty((columns + 6, rows), plane.dtype)  # Three values of padding start each pass.
    for x in range(columns + 3):
        source = np.uint64(max(x - 3, 0))
        for y in range(rows):
            state[x, y] = plane[y, source]
    for x in range(3, columns + 3):
        for y in range(rows):
            state[x, y] = _next(weights, state[x, y], state, x, -1, y)
    for x in range(columns + 3, columns + 6):
        for y in range(rows):
            state[x, y] = state[columns + 2, y]
    for x in range(columns + 2, 2, -1):
        for y in range(rows):
            out[x - 3, y] = state[x, y] = _next(weights, state[x - lag, y], state, x, 1, y)


@helper
def _next(weights: Weights, value: Real, state: Planes, x: int, back: int, y: int) -> Real:
    """The recurrence, written in differences because float32 cannot hold its usual coefficients."""
    one, two, three = state[x + back, y], state[x + 2 * back, y], state[x + 3 * back, y]
    gain, first, second = weights
    return one + (gain * (value - one) + first * (one - two) + second * (two - three))
