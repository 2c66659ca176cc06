"""LOMO's codes for each pixel, and their greatest counts along each row of windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import helper, kernel
from reid_core.toolkit.pixels import grey, hsv, scale_to_unit

HEIGHT, WIDTH = 128, 48
SCALES, WINDOW, STEP = 3, 10, 5
ROWS = sum(((HEIGHT >> scale) - WINDOW) // STEP + 1 for scale in range(SCALES))
COLOURS, PATTERNS, RADII = 8**3, 3**4, (3, 5)
TOLERANCE = 0.3

_LOG_COUNTS = np.log1p(np.arange(WINDOW * WINDOW + 1)).astype(np.float32)

Plane = NDArray[Any]


def value_heights() -> Floats:
    """How far down the crop each value's row of windows lies."""
    sizes = [HEIGHT >> scale for scale in range(SCALES)]
    rows = np.concatenate([np.arange(STEP, size - STEP + 1, STEP) / size for size in sizes])
    return np.concatenate([rows.repeat(bins) for bins in (COLOURS, PATTERNS, PATTERNS)], dtype="f4")


@kernel
def describe(for_colour: Images, for_texture: Images) -> Floats:
    """One vector for each picture: the colour histograms, then the patterns at each radius.

    1. Each pixel gets an HSV code, out of 512, and at each radius a SILTP code, out of 81.
    2. Codes are counted in 10×10 windows. A row of windows keeps log(1 + each greatest count).
    3. That is repeated at a half and a quarter of the size.
    4. Each of the three parts is scaled to unit length.
    """
    vectors = np.zeros((len(for_colour), ROWS * (COLOURS + len(RADII) * PATTERNS)), np.float32)
    for n in range(len(vectors)):
        colour, texture = vectors[n, : ROWS * COLOURS], vectors[n, ROWS * COLOURS :]
        patterns = texture.reshape(len(RADII), ROWS, PATTERNS)
        codes, levels = _colour_codes(for_colour[n].reshape(-1)), _greys(for_texture[n].reshape(-1))
        row = 0
        for _ in range(SCALES):
            for index, radius in enumerate(RADII):
                _pool(_pattern_codes(levels, radius), patterns[index, row:])
            row += _pool(codes, colour.reshape(ROWS, COLOURS)[row:])
            codes, levels = _halve_codes(codes), _halve_levels(levels)
        scale_to_unit(colour)
        for index in range(len(RADII)):
            scale_to_unit(patterns[index].reshape(-1))
    return vectors


@helper
def _colour_codes(rgb: Images) -> Plane:
    codes = np.empty(HEIGHT * WIDTH, np.uint16)
    for i in range(HEIGHT * WIDTH):
        hue, saturation, value = hsv(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])
        codes[i] = _eighth(hue) + 8 * _eighth(saturation) + 64 * _eighth(value)
    return codes.reshape(HEIGHT, WIDTH)


@helper
def _eighth(share: np.float32) -> np.int32:
    # The nudge keeps a value that is exactly on an edge from rounding below it.
    return np.int32(min(share * np.float32(8) + np.float32(1e-4), np.float32(7)))


@helper
def _greys(rgb: Images) -> Plane:
    levels = np.empty(HEIGHT * WIDTH, np.float32)
    for i in range(HEIGHT * WIDTH):
        levels[i] = grey(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])
    return levels.reshape(HEIGHT, WIDTH)


@helper
def _halve_levels(levels: Plane) -> Plane:
    """Sums serve as well as means, because the patterns ignore scale."""
    half = np.empty((levels.shape[0] // 2, levels.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        above, below = levels[2 * y], levels[2 * y + 1]
        for x in range(half.shape[1]):
            half[y, x] = above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1]
    return half


@helper
def _halve_codes(codes: Plane) -> Plane:
    """Each channel's three bits are averaged on their own, and rounded down."""
    half = np.zeros((codes.shape[0] // 2, codes.shape[1] // 2), np.uint16)
    for y in range(half.shape[0]):
        above, below = codes[2 * y], codes[2 * y + 1]
        for x in range(half.shape[1]):
            for bits in (0o007, 0o070, 0o700):
                total = (above[2 * x] & bits) + (above[2 * x + 1] & bits)
                total += (below[2 * x] & bits) + (below[2 * x + 1] & bits)
                half[y, x] += (total >> 2) & bits
    return half


@helper
def _pattern_codes(levels: Plane, radius: int) -> Plane:
    """Four ternary digits: whether each neighbour is alike, darker or brighter."""
    height, width = levels.shape
    codes = np.empty((height, width), np.uint16)
    line = np.empty(width + 2 * radius, np.float32)
    left, middle, right = line[:width], line[radius:], line[2 * radius :]
    for y in range(height):
        above, below = levels[max(y - radius, 0)], levels[min(y + radius, height - 1)]
        for x in range(radius):
            line[x], right[width - 1 - x] = levels[y, 0], levels[y, width - 1]
        for x in range(width):
            middle[x] = levels[y, x]
        for x in range(width):
            # Levels are whole numbers, so these margins settle exact ties as alike.
            low = middle[x] * np.float32(1 - TOLERANCE) - np.float32(0.05)
            high = middle[x] * np.float32(1 + TOLERANCE) + np.float32(0.05)
            code = 0
            for neighbour in (below[x], left[x], above[x], right[x]):
                code = 3 * code + (neighbour < low) + 2 * (neighbour > high)
            codes[y, x] = code
    return codes


@helper
def _pool(codes: Plane, out: Floats) -> int:
    """Write a row of `out` for each row of windows, and return how many there are."""
    rows, cells = (codes.shape[0] - WINDOW) // STEP + 1, codes.shape[1] // STEP
    bins = out.shape[1]
    # A window is 2×2 cells, so each pixel is counted once.
    counts = np.zeros((rows + 1, cells, bins), np.uint8)
    for y in range((rows + 1) * STEP):
        for x in range(STEP):
            for cell in range(cells):
                counts[y // STEP, cell, codes[y, np.uint64(cell * STEP + x)]] += 1
    most = np.empty(bins, np.uint8)
    for row in range(rows):
        most[:] = 0
        for cell in range(cells - 1):
            a, b = counts[row, cell], counts[row, cell + 1]
            c, d = counts[row + 1, cell], counts[row + 1, cell + 1]
            for code in range(bins):
                most[code] = max(most[code], np.uint8(a[code] + b[code] + c[code] + d[code]))
        for code in range(bins):
            out[row, code] = _LOG_COUNTS[most[code]]
    return rows
