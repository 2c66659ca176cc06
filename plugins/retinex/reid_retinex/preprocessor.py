"""The `retinex` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from reid_core import Setting
from reid_core.contracts import Images
from reid_core.toolkit.parallel import runs
from reid_retinex.blur import SIGMAS, Planes, blur
from reid_retinex.gentle import brighten


@dataclass
class Retinex:
    """Divides each channel by its blurred self, at σ = 5 and 20, and then restores the colour."""

    form: Annotated[
        Literal["gentle", "msrcr"],
        Setting("gentle is LOMO's, which only ever brightens; msrcr is the textbook's."),
    ] = "gentle"
    stretch: Annotated[
        float, Setting("msrcr maps the range from minus this to this onto 0 to 255.", above=0)
    ] = 4.0

    def transform(self, images: Images) -> Images:
        if self.form == "gentle":
            return brighten(np.require(images, np.uint8, ["C", "W"]))
        corrected = np.empty_like(images)
        for run in runs(len(images), 4):  # Few enough to stay in the processor's cache.
            # In float32, which grey level a pixel gets would depend on the compiler's version.
            planes = np.ascontiguousarray(images[run].transpose(0, 3, 1, 2), np.float64)
            corrected[run] = _msrcr(planes, self.stretch).clip(0, 255).transpose(0, 2, 3, 1)
        return corrected


def _msrcr(planes: Planes, stretch: float) -> Planes:
    lifted = planes + 1  # Black has no logarithm.
    flat = lifted.reshape(-1, *lifted.shape[2:])
    near, far = (blur(flat, sigma, 0).reshape(lifted.shape) for sigma in SIGMAS)
    contrast = np.log(lifted * lifted / np.maximum(near * far, 1)) / 2
    colour = np.log(125 * lifted / lifted.sum(axis=1, keepdims=True))
    return 128 + contrast * colour * (127.5 / stretch)
