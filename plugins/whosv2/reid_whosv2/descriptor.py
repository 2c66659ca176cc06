"""The `whosv2` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import kernel, kernel_input
from reid_whosv2.colour import COLOUR_LENGTH, HEIGHT, WIDTH, colour_histograms
from reid_whosv2.texture import HOG_LENGTH, LBP_LENGTH, hog, lbp

_Y, _X = np.ogrid[:HEIGHT, :WIDTH]
MASKS = {
    "epanechnikov": np.maximum(0, 1 - ((_X - 31.5) / 32) ** 2 - ((_Y - 63.5) / 64) ** 2),
    "gaussian": np.exp(-(((_X - 31) / 16) ** 2) - ((_Y - 63) / 32) ** 2),
}


@dataclass
class Whos:
    """RGB, HS and Lab histograms of 15 stripes (2,880 values), HOG (1,040) and LBP (1,218).

    The authors published no extractor, so the details follow their notes and Kodirov's version.
    """

    mask: Annotated[
        Literal["epanechnikov", "gaussian"],
        Setting("How the colour histograms favour the centre of the crop."),
    ] = "epanechnikov"

    size = (HEIGHT, WIDTH)

    def transform(self, images: Images) -> Floats:
        return _describe(kernel_input(images, self.size), MASKS[self.mask].astype(np.float32))

    def heights(self, width: int) -> Floats:
        stripes = np.r_[8:128:16, 16:128:16].repeat(192)
        blocks = np.resize(np.arange(16, 120, 8).repeat(16), HOG_LENGTH)
        cells = np.resize(np.arange(16, 120, 16), LBP_LENGTH)
        return (np.concatenate([stripes, blocks, cells]) / HEIGHT).astype(np.float32)


@kernel
def _describe(images: Images, mask: Floats) -> Floats:
    features = np.empty((len(images), COLOUR_LENGTH + HOG_LENGTH + LBP_LENGTH), np.float32)
    for n in range(len(images)):
        feature = features[n]
        colour_histograms(images[n], mask, feature[:COLOUR_LENGTH])
        hog(images[n], feature[COLOUR_LENGTH:-LBP_LENGTH])
        lbp(images[n], feature[-LBP_LENGTH:])
        for i in range(len(feature)):
            feature[i] = np.sqrt(feature[i])
    return features
