"""Whole pictures in other colour spaces."""

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.pixels import hsv, lab

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(
    f32
)


@helper
def write_hsv(rgb: Images, planes: Floats) -> None:
    """From a flat run of RGB bytes to three flat planes, each from 0 to 1."""
    for i in range(planes.shape[1]):
        planes[0, i], planes[1, i], planes[2, i] = hsv(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])


@helper
def write_lab(rgb: Images, planes: Floats) -> None:
    """From a flat run of sRGB bytes to three flat planes: L*, a* and b* under D65."""
    for i in range(planes.shape[1]):  # Table look-ups would keep the next loop from vectorising.
        for channel in range(3):
            planes[channel, i] = _LINEAR[rgb[3 * i + channel]]
    first, second, third = planes[0], planes[1], planes[2]
    for i in range(planes.shape[1]):
        first[i], second[i], third[i] = lab(first[i], second[i], third[i], 0.95047, 1.08883)


@kernel
def to_lab(colours: Images) -> Floats:
    """L*a*b* of a list of sRGB colours."""
    planes = np.empty((3, len(colours)), f32)
    write_lab(colours.reshape(-1), planes)
    return planes.T
