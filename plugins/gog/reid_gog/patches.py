"""The `gog_patches` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import kernel_input
from reid_gog.gaussians import STRIDE, patch_grid
from reid_gog.pixels import HEIGHT, SPACES, WIDTH, pixel_features


@dataclass
class GogPatches:
    """GOG's first level: the Gaussian of each 5×5 patch, as 45 values, or 36 in nRnG."""

    space: Annotated[Literal["rgb", "lab", "hsv", "nrng"], Setting("The colour space.")] = "rgb"
    stride: Annotated[Literal[2, 4], Setting("Pixels from one patch to the next.")] = 2

    size = (HEIGHT, WIDTH)

    def transform(self, images: Images) -> Floats:
        space, step = SPACES.index(self.space), self.stride // STRIDE
        planes = (pixel_features(image, space) for image in kernel_input(images, self.size))
        return np.stack([patch_grid(each)[::step, ::step] for each in planes])
