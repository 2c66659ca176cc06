"""The `gog` and `gog_half` components."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import kernel_input
from reid_gog.gaussians import REGIONS, describe
from reid_gog.pixels import HEIGHT, SPACES, WIDTH, pixel_features


@dataclass
class Gog:
    """Gaussians of 5×5 patches, summarised by a Gaussian in each of seven overlapping stripes.

    It gives 7,567 values in RGB, Lab or HSV and 4,921 in nRnG, in the authors' order.
    """

    space: Annotated[
        Literal["rgb", "lab", "hsv", "nrng", "all"],
        Setting("The colour space. all joins the four as separate parts."),
    ] = "rgb"

    size = (HEIGHT, WIDTH)
    _step = 1

    def parts(self) -> list[dict[str, object]]:
        return [{"space": space} for space in self._spaces()]

    def transform(self, images: Images) -> Floats:
        return np.stack([self._describe(image) for image in kernel_input(images, self.size)])

    def heights(self, width: int) -> Floats:
        return np.resize(np.arange(1, REGIONS + 1, dtype=np.float32) / (REGIONS + 1), width)

    def _describe(self, image: Images) -> Floats:
        features = (pixel_features(image, SPACES.index(space)) for space in self._spaces())
        return np.concatenate([describe(planes, self._step) for planes in features], axis=None)

    def _spaces(self) -> tuple[str, ...]:
        return SPACES if self.space == "all" else (self.space,)


@dataclass
class GogHalf(Gog):
    """`gog` from every other patch, as on a chessboard. Neighbouring patches mostly overlap."""

    _step = 2
