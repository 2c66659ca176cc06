"""The `retinex` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.parallel import runs
from reid_retinex.blur import blur

SIGMAS = (5.0, 20.0)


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
        corrected = np.empty_like(images)
        for run in runs(len(images), 4):  # Few enough to stay in the processor's cache.
            planes = np.ascontiguousarray(images[run].transpose(0, 3, 1, 2), np.float32)
            result = _gentle(planes) if self.form == "gentle" else _msrcr(planes, self.stretch)
            corrected[run] = result.clip(0, 255).transpose(0, 2, 3, 1)
        return corrected


def _surrounds(planes: Floats, lag: int) -> list[Floats]:
    flat = planes.reshape(-1, *planes.shape[2:])
    return [blur(flat, sigma, lag).reshape(planes.shape) for sigma in SIGMAS]


def _gentle(planes: Floats) -> Floats:
    """Fitted to the output of the program that comes with LOMO, three-pixel lag included."""
    lifted = planes + 10
    near, far = _surrounds(lifted, lag=3)
    contrast = np.log((1 + lifted / near) * (1 + lifted / far))
    ordered = np.sort(contrast.reshape(len(planes), -1))
    low, high = (
        ordered[:, int(share * ordered.shape[1]), None, None, None] for share in (0.039, 0.982)
    )
    stretched = ((contrast - low) / np.maximum(high - low, 1e-3)).clip(0, 1)
    colour = np.log2(1 + 3 * lifted / lifted.sum(axis=1, keepdims=True))
    return np.maximum(planes, 255 * stretched * colour)


def _msrcr(planes: Floats, stretch: float) -> Floats:
    lifted = planes + 1  # Black has no logarithm.
    near, far = _surrounds(lifted, lag=0)
    contrast = np.log(lifted * lifted / np.maximum(near * far, 1)) / 2
    colour = np.log(125 * lifted / lifted.sum(axis=1, keepdims=True))
    return 128 + contrast * colour * (127.5 / stretch)
