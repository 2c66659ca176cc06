"""WHOSv2's colour part: three weighted histograms for each of 15 stripes."""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32

from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import helper
from reid_core.toolkit.pixels import Real, hsv, lab, scale_to_unit

HEIGHT, WIDTH = 128, 64
MARGIN = 8
STRIPE, WIDE_STRIPES, STRIPES = 16, 8, 15
SPACES, BINS = 3, 64
COLOUR_LENGTH = STRIPES * SPACES * BINS


@helper
def colour_histograms(image: Images, mask: Floats, out: Floats) -> None:
    """Write (stripes, spaces, bins): each pixel adds its weight in the mask, and rows are unit."""
    bins = _bins(image.reshape(-1)).reshape(SPACES, HEIGHT, WIDTH)
    out[:] = 0
    histograms = out.reshape(STRIPES, SPACES, BINS)
    for stripe in range(STRIPES):
        # The last seven stripes straddle the first eight, and leave out the margins.
        inset = 0 if stripe < WIDE_STRIPES else MARGIN
        index = stripe % WIDE_STRIPES
        top = inset + STRIPE * index
        # As in the reference, all but the first of each group also take the row above.
        for y in range(top - min(index, 1), top + STRIPE):
            for x in range(inset, WIDTH - inset):
                weight = mask[y, np.uint64(x)]
                for space in range(SPACES):
                    histograms[stripe, space, bins[space, y, np.uint64(x)]] += weight
        for space in range(SPACES):
            scale_to_unit(histograms[stripe, space])


@helper
def _bins(rgb: Images) -> Images:
    """Each pixel's bin in RGB (4×4×4), in hue and saturation (8×8), and in Lab (4×4×4)."""
    bins = np.empty((SPACES, HEIGHT * WIDTH), np.uint8)
    for i in range(HEIGHT * WIDTH):
        red, green, blue = rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]
        bins[0, i] = red // 64 + 4 * (green // 64) + 16 * (blue // 64)

        hue, saturation, _ = hsv(red, green, blue)
        bins[1, i] = i32(hue * f32(8 / 1.01)) + 8 * i32(saturation * f32(8 / 1.01))

        # The reference does not undo the gamma.
        level = f32(1 / 255)
        lightness, a, b = lab(
            f32(red) * level, f32(green) * level, f32(blue) * level, 0.950456, 1.088754
        )
        if (red == green) & (green == blue):  # Grey lies on a bin's edge: rounding must not decide.
            a = b = f32(0)
        bins[2, i] = i32(lightness * f32(1 / 25.25)) + 4 * _chroma_bin(a) + 16 * _chroma_bin(b)
    return bins


@helper
def _chroma_bin(value: Real) -> Real:
    return i32(value > f32(-55)) + i32(value > f32(0)) + i32(value > f32(55))
