"""The `15d` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy import float32 as f32

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.colour import write_hsv, write_lab
from reid_core.toolkit.jit import helper, kernel, kernel_input
from reid_core.toolkit.patches import HEIGHT, PATCH, WIDTH, root

TERMS = 5


@dataclass
class FifteenD:
    """For each of three channels C, a 4×4 patch's sums of C, Cx, Cy, Cxx and Cyy, rooted.

    The paper's version is 15d(space=hsv, l1=true).
    """

    space: Annotated[Literal["lab", "hsv"], Setting("The three channels.")] = "lab"
    l1: Annotated[bool, Setting("L1-normalise each channel's five values.")] = False
    derivatives: Annotated[
        Literal["absolute", "signed"], Setting("Whether derivatives keep their signs in the sum.")
    ] = "absolute"
    stride: Annotated[
        int, Setting("Pixels from one patch to the next.", at_least=1, at_most=PATCH)
    ] = PATCH

    size = (HEIGHT, WIDTH)

    def transform(self, images: Images) -> Floats:
        images = kernel_input(images, self.size)
        in_lab, signed = self.space == "lab", self.derivatives == "signed"
        return _describe(images, in_lab, signed, self.l1, self.stride)


@kernel
def _describe(images: Images, in_lab: bool, signed: bool, l1: bool, stride: int) -> Floats:
    """(images, rows, columns, 15): convert the colours, sum each channel's patches, and root."""
    rows, columns = (HEIGHT - PATCH) // stride + 1, (WIDTH - PATCH) // stride + 1
    grids = np.empty((len(images), rows, columns, 3 * TERMS), f32)
    planes = np.empty((3, HEIGHT * WIDTH), f32)
    for n in range(len(images)):
        if in_lab:
            write_lab(images[n].reshape(-1), planes)
            planes *= f32(0.01)
        else:
            write_hsv(images[n].reshape(-1), planes)
        for channel in range(3):
            plane = planes[channel].reshape(HEIGHT, WIDTH)
            _patch_sums(plane, signed, stride, grids[n], channel * TERMS)
        root(grids[n], TERMS, l1)
    return grids


@helper
def _patch_sums(plane: Floats, signed: bool, stride: int, grid: Floats, first: int) -> None:
    """Sum the five terms down each row of patches, and then across each patch.

    Derivatives are central differences, with the edge pixels repeated outwards.
    """
    line = np.empty(WIDTH + 2, f32)
    sums = np.empty((TERMS, WIDTH), f32)
    for row in range(grid.shape[0]):
        sums[:] = 0
        for y in range(row * stride, row * stride + PATCH):
            above, below = plane[max(y - 1, 0)], plane[min(y + 1, HEIGHT - 1)]
            line[0], line[-1] = plane[y, 0], plane[y, -1]
            for x in range(WIDTH):
                line[x + 1] = plane[y, x]
            for x in range(WIDTH):
                left, centre, right = line[x], line[x + 1], line[x + 2]
                sums[0, x] += centre
                for term, change in enumerate(
                    (
                        (right - left) * f32(0.5),
                        (below[x] - above[x]) * f32(0.5),
                        (right - centre) - (centre - left),
                        (below[x] - centre) - (centre - above[x]),
                    )
                ):
                    sums[1 + term, x] += change if signed else abs(change)
        for column in range(grid.shape[1]):
            for term in range(TERMS):
                total = f32(0)
                for x in range(PATCH):
                    total += sums[term, column * stride + x]
                grid[row, column, first + term] = total
