"""GOG's two levels: Gaussians of pixels in patches, then Gaussians of patches in regions.

The image is cut into eight bands of 16 rows, and each band takes one lane. Region r is bands r
and r + 1, so each band's moments are computed once and serve two regions.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from reid_core.contracts import Floats
from reid_core.toolkit.jit import helper, kernel
from reid_gog.flatten import fit_fractions, flatten, workspace
from reid_gog.lanes import LANES, Lanes, as_lanes, fill
from reid_gog.pixels import HEIGHT, WIDTH

REGIONS = LANES - 1
BAND = HEIGHT // LANES
PATCH, MARGIN, STRIDE = 5, 2, 2
ROWS, COLUMNS = BAND // STRIDE, WIDTH // STRIDE

_COLUMN_WEIGHTS = np.exp(-((np.arange(COLUMNS) - 11) ** 2) / 72)
_COLUMN_WEIGHTS = (_COLUMN_WEIGHTS / (ROWS * _COLUMN_WEIGHTS.sum())).astype(np.float32)

# Both give log x to 2e-5. A patch has a ridge of 1e-5 or more and a short mean, so it needs fewer.
_FOR_PATCHES, _FOR_REGIONS = fit_fractions(15, 1e7), fit_fractions(20, 1e10)

Level = Callable[[Floats], Floats]


def describe(planes: Floats, step: int) -> Floats:
    """From planes of pixel features to GOG, with one column for each region.

    A `step` of 2 takes every other patch, as on a chessboard.
    """
    patches, regions = _kernels(len(planes), step)
    return regions(patches(planes))


def patch_grid(planes: Floats) -> Floats:
    """From planes of pixel features to rows × columns of flattened Gaussians."""
    patches, _ = _kernels(len(planes), 1)
    return np.moveaxis(patches(planes), -1, 0).reshape(LANES * ROWS, COLUMNS, -1)


@cache
def _kernels(depth: int, step: int) -> tuple[Level, Level]:
    """Both levels, for this many pixel features. Fixed sizes let their loops unroll."""
    patch_size = (depth + 1) * (depth + 2) // 2

    @kernel
    def patches(planes: Floats) -> Floats:
        flat = np.empty((ROWS * COLUMNS // step, patch_size, LANES), np.float32)
        _patches(depth, step, _bands(depth, planes), as_lanes(flat))
        return flat

    @kernel
    def regions(flat: Floats) -> Floats:
        return _regions(patch_size, step, as_lanes(flat))

    return patches, regions


@helper
def _bands(depth: int, planes: Floats) -> Lanes:
    """Each band with a margin. A last plane is one inside the image and zero outside."""
    bands = np.zeros((depth + 1, BAND + 2 * MARGIN, WIDTH + 2 * MARGIN, LANES), np.float32)
    for i in range(depth):
        for row in range(BAND):
            for x in range(WIDTH):
                for lane in range(LANES):
                    bands[i, row + MARGIN, x + MARGIN, lane] = planes[i, lane * BAND + row, x]
    bands[depth, MARGIN:-MARGIN, MARGIN:-MARGIN] = 1
    for i in range(depth + 1):  # A band's margins are its neighbours' edges.
        for row in range(MARGIN):
            for x in range(WIDTH + 2 * MARGIN):
                for lane in range(LANES - 1):
                    bands[i, row, x, lane + 1] = bands[i, row + BAND, x, lane]
                    bands[i, row + BAND + MARGIN, x, lane] = bands[i, row + MARGIN, x, lane + 1]
    return as_lanes(bands)


@helper
def _scatter(size: int, count: int, deviations: Lanes, scale: Lanes, out: Lanes) -> None:
    """The upper triangle of deviations·deviationsᵀ, scaled. Four rows share each read.

    A few entries just below the diagonal are written too.
    """
    last = size - 1
    for a in range(0, size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for j in range(a, size):
            with_a = with_b = with_c = with_d = fill(0)
            for k in range(count):
                with_a += deviations[a, k] * deviations[j, k]
                with_b += deviations[b, k] * deviations[j, k]
                with_c += deviations[c, k] * deviations[j, k]
                with_d += deviations[d, k] * deviations[j, k]
            out[a, j], out[b, j] = with_a * scale, with_b * scale
            out[c, j], out[d, j] = with_c * scale, with_d * scale


@helper
def _place(patch: int, step: int) -> tuple[int, int]:
    """The row and the column of the nth patch that is taken from a band."""
    row = patch * step // COLUMNS
    return row, patch * step % COLUMNS + row % step


@helper
def _patches(depth: int, step: int, bands: Lanes, out: Lanes) -> None:
    """From bands (depth + 1, rows, columns) to a flattened Gaussian for each patch.

    Each patch takes its mean, its deviations from that, their covariance, and then `flatten`. The
    last plane counts the pixels inside the image, so those outside it add nothing.
    """
    deviations = as_lanes(np.empty((depth, PATCH * PATCH, LANES), np.float32))
    mean = as_lanes(np.empty((depth + 1, LANES), np.float32))
    covariance = as_lanes(np.empty((depth, depth, LANES), np.float32))
    work = workspace(depth, _FOR_PATCHES)
    for patch in range(ROWS * COLUMNS // step):
        row, column = _place(patch, step)
        top, left = row * STRIDE, column * STRIDE
        for i in range(depth + 1):
            total = fill(0)
            for y in range(PATCH):
                for x in range(PATCH):
                    total += bands[i, top + y, left + x]
            mean[i] = total
        count = mean[depth]
        for i in range(depth):
            mean[i] = centre = mean[i] / count
            for y in range(PATCH):
                for x in range(PATCH):
                    inside = bands[depth, top + y, left + x]
                    deviations[i, y * PATCH + x] = bands[i, top + y, left + x] - centre * inside
        _scatter(depth, PATCH * PATCH, deviations, 1 / (count - 1), covariance)
        flatten(depth, mean, covariance, 0.01, work, out[patch])


@helper
def _regions(size: int, step: int, patches: Lanes) -> Floats:
    """From flattened patches (patches, size) to flattened regions (values, REGIONS).

    1. Each band's mean and covariance, with patches near the middle column weighing most.
    2. Each region's, from those of its two bands and the gap between their means.
    3. `flatten`, as for a patch.
    """
    means = np.empty((size, LANES), np.float32)
    covariances = np.empty((size, size, LANES), np.float32)
    mean, covariance = as_lanes(means), as_lanes(covariances)
    count = ROWS * COLUMNS // step
    deviations = as_lanes(np.empty((size, count, LANES), np.float32))
    weights = np.empty(count, np.float32)
    for patch in range(count):
        weights[patch] = _COLUMN_WEIGHTS[_place(patch, step)[1]] * np.float32(step)
    roots = np.sqrt(weights)
    for i in range(size):
        total = fill(0)
        for patch in range(count):
            total += patches[patch, i] * weights[patch]
        mean[i] = total
        for patch in range(count):
            deviations[i, patch] = (patches[patch, i] - total) * roots[patch]
    _scatter(size, count, deviations, fill(1), covariance)

    # Merge each band with the next. The last lane stays a lone band and is dropped below.
    for i in range(size):
        for r in range(REGIONS):
            for j in range(i, size):
                between = (means[i, r] - means[i, r + 1]) * (means[j, r] - means[j, r + 1]) / 4
                covariances[i, j, r] = (
                    covariances[i, j, r] + covariances[i, j, r + 1]
                ) / 2 + between
            means[i, r] = (means[i, r] + means[i, r + 1]) / 2

    regions = np.empty(((size + 1) * (size + 2) // 2, LANES), np.float32)
    flatten(size, mean, covariance, 1e-12, workspace(size, _FOR_REGIONS), as_lanes(regions))
    return regions[:, :REGIONS]
