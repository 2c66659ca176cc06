"""GOG's pixel features: position, four gradient magnitudes and colour."""

import math

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats, Images
from reid_core.toolkit.colour import write_hsv, write_lab
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.pixels import circular_vote, quarter_turns

HEIGHT, WIDTH = 128, 48
SPACES = ("rgb", "lab", "hsv", "nrng")
RGB, LAB, HSV, NRNG = range(4)


@kernel
def pixel_features(image: Images, space: int) -> Floats:
    """One plane for each feature: eight, or seven for nRnG."""
    planes = np.empty((7 if space == NRNG else 8, HEIGHT, WIDTH), f32)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            planes[0, y, x] = (y + 1) / HEIGHT
    _gradients(image, planes)
    _colours(image.reshape(-1), space, planes.reshape(-1, HEIGHT * WIDTH))
    return planes


@helper
def _gradients(image: Images, planes: Floats) -> None:
    """Fill planes 1 to 4: luma's gradient, with its size shared between the nearest directions."""
    luma = np.zeros((HEIGHT + 2, WIDTH + 2), f32)  # The authors pad with zeros.
    for y in range(HEIGHT):
        for x in range(WIDTH):
            weighted = 65481 * image[y, x, 0] + 128553 * image[y, x, 1] + 24966 * image[y, x, 2]
            luma[y + 1, x + 1] = (weighted + 127500) // 255000
    for y in range(HEIGHT):
        for x in range(WIDTH):
            across = luma[y + 1, x + 2] - luma[y + 1, x]
            up = luma[y, x + 1] - luma[y + 2, x + 1]
            magnitude = math.sqrt(across * across + up * up) * f32(1 / 235)
            direction = quarter_turns(across, up) + f32(2)
            for k in range(4):
                planes[1 + k, y, x] = magnitude * circular_vote(direction, k)


@helper
def _colours(rgb: Images, space: int, planes: Floats) -> None:
    first, second, third = planes[5], planes[6], planes[-1]
    if space == RGB:
        for i in range(HEIGHT * WIDTH):
            first[i] = f32(rgb[3 * i]) / f32(255)
            second[i] = f32(rgb[3 * i + 1]) / f32(255)
            third[i] = f32(rgb[3 * i + 2]) / f32(255)
    elif space == LAB:
        write_lab(rgb, planes[5:])
        for i in range(HEIGHT * WIDTH):
            first[i] *= f32(0.01)
            second[i] = second[i] * f32(0.01) + f32(0.5)
            third[i] = third[i] * f32(0.01) + f32(0.5)
    elif space == HSV:
        write_hsv(rgb, planes[5:])
    else:
        for i in range(HEIGHT * WIDTH):
            total = max(f32(rgb[3 * i]) + f32(rgb[3 * i + 1]) + f32(rgb[3 * i + 2]), f32(1))
            first[i], second[i] = f32(rgb[3 * i]) / total, f32(rgb[3 * i + 1]) / total
