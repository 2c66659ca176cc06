"""Samples from pictures that are already in memory."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from reid_core.data.dataset import Sample
from reid_core.data.pictures import as_shown, window
from reid_core.errors import InputError

Channels = Literal["rgb", "bgr"]
InMemory = NDArray[Any] | Image.Image


def to_rgb(picture: InMemory, channels: Channels | None) -> NDArray[np.uint8]:
    if isinstance(picture, Image.Image):
        return np.asarray(as_shown(picture.copy()))
    depth = picture.shape[2:]
    if picture.dtype != np.uint8 or picture.ndim < 2 or depth not in ((), (1,), (3,), (4,)):
        raise InputError(
            "A picture must be uint8, shaped (height, width) or (height, width, 3 or 4), "
            f"not {picture.dtype} of shape {picture.shape}."
        )
    if depth in ((), (1,)):
        return picture.reshape(*picture.shape[:2], 1).repeat(3, axis=2)
    if channels not in ("rgb", "bgr"):
        raise InputError("Say which order the array has: channels='bgr' for OpenCV's, else 'rgb'.")
    if depth == (3,):
        return picture if channels == "rgb" else picture[..., ::-1]
    rgba = picture if channels == "rgb" else picture[..., [2, 1, 0, 3]]
    return to_rgb(Image.fromarray(rgba), None) if rgba.size else rgba[..., :3]


def from_picture(picture: InMemory, name: str, channels: Channels | None) -> Sample:
    # A view, since copying a whole frame into RGB order would take longer than embedding its boxes.
    return Sample(name, pixels=partial(np.asarray, to_rgb(picture, channels)))


def from_boxes(frame: Sample, boxes: ArrayLike) -> list[Sample]:
    """One sample for each row of left, top, width and height."""
    rows = np.asarray(boxes, np.float64)
    if rows.size and (rows.shape[-1:] != (4,) or rows.ndim > 2):
        raise InputError(f"boxes must be rows of x, y, width and height, not {rows.shape}.")
    pixels = frame.pixels and frame.pixels()
    samples = []
    for x, y, width, height in rows.reshape(-1, 4).tolist():
        box, crop = (x, y, width, height), None
        if isinstance(pixels, np.ndarray):
            down, across = window(box, *pixels.shape[:2])
            crop = partial(np.asarray, pixels[down, across])
        samples.append(Sample(frame.path, box=box, pixels=crop))
    return samples
