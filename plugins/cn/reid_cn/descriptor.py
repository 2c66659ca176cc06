"""The `cn` component."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from reid_cn.table import NAMES, load_table, survey_table
from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import kernel, kernel_input
from reid_core.toolkit.patches import COLUMNS, HEIGHT, PATCH, ROWS, WIDTH, root

DEPTH = len(NAMES)


@dataclass
class ColourNames:
    """Each 4×4 patch's summed probabilities of eleven colour names, rooted and L1-normalised."""

    table: Annotated[
        Path | None,
        Setting("A 32768×11 table in a .mat or .npy file. Ours comes from the XKCD colour survey."),
    ] = None

    size = (HEIGHT, WIDTH)

    def __post_init__(self) -> None:
        self._table = load_table(self.table) if self.table else survey_table()

    def transform(self, images: Images) -> Floats:
        return _describe(kernel_input(images, self.size), self._table)


@kernel
def _describe(images: Images, table: Floats) -> Floats:
    grids = np.zeros((len(images), ROWS, COLUMNS, DEPTH), np.float32)
    for n in range(len(images)):
        for y in range(HEIGHT):
            for x in range(WIDTH):
                red, green, blue = images[n, y, x, 0], images[n, y, x, 1], images[n, y, x, 2]
                row = red // 8 + 32 * (green // 8) + 1024 * (blue // 8)
                for name in range(DEPTH):
                    grids[n, y // PATCH, x // PATCH, name] += table[row, name]
        root(grids[n], DEPTH, True)
    return grids
