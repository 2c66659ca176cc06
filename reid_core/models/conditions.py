"""Poor pictures, in which strangers look alike: how to make them, and how to tell them."""

import io
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from reid_core.contracts import Floats

type Condition = Callable[[Floats, float, np.random.Generator], Floats]
"""From RGB levels and a severity between 0 and 1 to other levels."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def _grey(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    colour = max(0.0, 0.5 - 1.5 * severity)  # Usually none is left.
    return colour * levels + (1 - colour) * (levels @ _LUMA)[..., None]


def _dark(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    return levels * 0.6 * 0.1**severity


def _shadowy(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    return 255 * np.power(levels / 255, 1.5 + 2.5 * severity, dtype=np.float32)


def _blurred(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    radius = len(levels) / 128 * 8**severity
    blurred = Image.fromarray(_bytes(levels)).filter(ImageFilter.GaussianBlur(radius))
    return np.asarray(blurred, np.float32)


def _blocky(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    file = io.BytesIO()
    Image.fromarray(_bytes(levels)).save(file, "JPEG", quality=round(20 * 0.15**severity))
    return np.asarray(Image.open(file), np.float32)


def _noisy(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    return levels + 5 * 8**severity * rng.standard_normal(levels.shape, np.float32)


def _pale(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    contrast = 0.6 * 0.25**severity
    return contrast * levels + (1 - contrast) * rng.uniform(128, 255)


def _tinted(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    return levels * np.exp(rng.normal(0, 0.1 + 0.3 * severity, 3), dtype=np.float32)


def _night(levels: Floats, severity: float, rng: np.random.Generator) -> Floats:
    for condition in (_grey, _blurred, _dark):
        levels = condition(levels, 1 if condition is _grey else severity * rng.random(), rng)
    return levels + 6 * rng.random() * rng.standard_normal((*levels.shape[:2], 1), np.float32)


CONDITIONS = (_grey, _dark, _shadowy, _blurred, _blocky, _noisy, _pale, _tinted, _night)


def degraded(crop: Image.Image, condition: Condition, seed: int) -> NDArray[np.uint8]:
    rng = np.random.default_rng(seed)
    return _bytes(condition(np.asarray(crop, np.float32), rng.random(), rng))


def is_blank(crop: Image.Image) -> bool:
    """Whether it is one flat colour, once a sensor's noise is averaged out."""
    blocks = np.asarray(crop.resize((4, 8), Image.Resampling.BOX), np.float32)
    return bool(blocks.std(axis=(0, 1)).max() < 1)


def flaw(crop: Image.Image) -> str | None:
    """Whether it is plainly grey, dark or blurred, as one of those words."""
    levels = np.asarray(crop.resize((32, 64), Image.Resampling.BOX), np.float32)
    brightness = levels.mean(axis=2)
    slope, bend = (np.abs(np.diff(brightness, order, axis=0)).mean() for order in (1, 2))
    if np.quantile(brightness, 0.95) < 80:
        return "dark"
    if np.ptp(levels, axis=2).mean() < 1.5:
        return "grey"
    return "blurred" if bend < 0.85 * slope else None


def _bytes(levels: Floats) -> NDArray[np.uint8]:
    return levels.round().clip(0, 255).astype(np.uint8)
