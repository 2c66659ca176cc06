"""The `chs` component."""

import numpy as np

from reid_core.contracts import Floats, Images
from reid_core.toolkit.colour import write_hsv
from reid_core.toolkit.jit import kernel, kernel_input
from reid_core.toolkit.patches import COLUMNS, HEIGHT, PATCH, ROWS, WIDTH, root

BINS = 16


class Chs:
    """16-bin histograms of H, S and V in each 4×4 patch, each rooted and L1-normalised."""

    size = (HEIGHT, WIDTH)

    def transform(self, images: Images) -> Floats:
        return _describe(kernel_input(images, self.size))


@kernel
def _describe(images: Images) -> Floats:
    grids = np.zeros((len(images), ROWS, COLUMNS, 3 * BINS), np.float32)
    planes = np.empty((3, HEIGHT, WIDTH), np.float32)
    for n in range(len(images)):
        write_hsv(images[n].reshape(-1), planes.reshape(3, -1))
        for channel in range(3):
            for y in range(HEIGHT):
                for x in range(WIDTH):
                    # The nudge keeps a value that is exactly on an edge from rounding below it.
                    level = min(int(planes[channel, y, x] * BINS + 1e-4), BINS - 1)
                    grids[n, y // PATCH, x // PATCH, np.uint64(channel * BINS + level)] += 1
        root(grids[n], BINS, True)
    return grids
