"""The Retinex that LOMO uses, fitted to the output of its program, three-pixel lag included."""

import math

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.pixels import Real, log
from reid_retinex.blur import SIGMAS, blur

LIFT, LAG = 10, 3
DARKEST, BRIGHTEST = 0.039, 0.982
"""The quantiles of contrast that are stretched to black and white."""
STEPS, MAX_CONTRAST = 1024, 8


@kernel
def brighten(images: Images) -> Images:
    """Correct each picture on its own, as three planes that are lifted off black.

    1. A value's contrast is Σ log(1 + value / blurred), over both blurs.
    2. Contrasts are stretched from 0 to 1, between two quantiles of the whole picture's.
    3. That is multiplied by log₂(1 + 3 × the channel's share of its pixel), to restore colour.
    4. No value ends darker than it began.
    """
    count, height, width, _ = images.shape
    corrected, size = np.empty_like(images), height * width
    planes, contrast = np.empty((3, height, width), f32), np.empty(3 * size, f32)
    lifted = planes.reshape(-1)
    red, green, blue = lifted[:size], lifted[size:], lifted[2 * size :]
    for n in range(count):
        rgb, out = images[n].reshape(-1), corrected[n].reshape(-1)
        for i in range(size):
            red[i], green[i] = rgb[3 * i] + LIFT, rgb[3 * i + 1] + LIFT
            blue[i] = rgb[3 * i + 2] + LIFT
        near, far = blur(planes, SIGMAS[0], LAG).ravel(), blur(planes, SIGMAS[1], LAG).ravel()
        for i in range(3 * size):
            contrast[i] = log((near[i] + lifted[i]) * (far[i] + lifted[i]) / (near[i] * far[i]))
        low, high = _quantiles(contrast)
        scale = f32(1) / max(high - low, f32(1e-3))
        for channel in range(3):
            own, levels = lifted[channel * size :], contrast[channel * size :]
            for i in range(size):
                stretched = min(max((levels[i] - low) * scale, f32(0)), f32(1))
                colour = log(f32(1) + f32(3) * own[i] / (red[i] + green[i] + blue[i]))
                level = min(f32(255 / math.log(2)) * stretched * colour, f32(255))
                levels[i] = max(level, own[i] - f32(LIFT))
        first, second, third = contrast[:size], contrast[size:], contrast[2 * size :]
        for i in range(size):
            out[3 * i], out[3 * i + 1], out[3 * i + 2] = first[i], second[i], third[i]
    return corrected


@helper
def _quantiles(contrast: Floats) -> tuple[Real, Real]:
    """From a fine histogram, which is quicker than sorting. They are rounded up."""
    counts = np.zeros(STEPS * MAX_CONTRAST, np.int32)
    for value in contrast:
        counts[np.uint32(min(value * f32(STEPS), f32(len(counts) - 1)))] += 1
    total = low = high = 0
    while total <= BRIGHTEST * len(contrast):
        low += total <= DARKEST * len(contrast)
        total += int(counts[high])
        high += 1
    return f32(low / STEPS), f32(high / STEPS)
