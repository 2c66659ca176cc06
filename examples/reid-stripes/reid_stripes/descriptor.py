from dataclasses import dataclass
from typing import Annotated

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Images


@dataclass
class Stripes:
    """Six values for each stripe, from the middle half of the crop."""

    count: Annotated[int, Setting("How many stripes.", at_least=1, at_most=64)] = 8

    size = (128, 64)

    def transform(self, images: Images) -> Floats:
        middle = images[:, :, 16:48].astype(np.float32) / 255
        stripes = np.array_split(middle, self.count, axis=1)
        return np.hstack([f(stripe, axis=(1, 2)) for stripe in stripes for f in (np.mean, np.std)])
