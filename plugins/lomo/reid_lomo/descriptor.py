"""The `lomo` component."""

from dataclasses import dataclass
from typing import Annotated

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import kernel_input
from reid_lomo.occurrences import HEIGHT, WIDTH, describe, value_heights
from reid_retinex.preprocessor import Retinex


@dataclass
class Lomo:
    """Histograms of HSV and of ternary patterns in 10×10 windows, with the maximum along each row.

    It gives 26,960 values, at three scales, in the authors' order.
    """

    retinex: Annotated[bool, Setting("Even out the lighting before counting colours.")] = True

    size = (HEIGHT, WIDTH)

    def transform(self, images: Images) -> Floats:
        images = kernel_input(images, self.size)
        return describe(Retinex().transform(images) if self.retinex else images, images)

    def heights(self, width: int) -> Floats:
        return value_heights()
