"""Decoding and resizing. Every feature depends on these, so they are settled here alone."""

import hashlib
import io
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from reid_core.data.dataset import Box, Sample
from reid_core.errors import InputError

Size = tuple[int, int]
"""Height and width."""

MAX_PIXELS = 80_000_000
BACKGROUND = (128, 128, 128, 255)
"""What shows through a transparent picture."""
# Not every format that Pillow knows: some hand the file to another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")


class UnreadableError(InputError):
    """A picture cannot be decoded."""


class Picture:
    """A sample's pixels, read and decoded at most once and only if they are needed."""

    def __init__(self, sample: Sample, sizes: Collection[Size] = ()) -> None:
        self._sample = sample
        self._sizes = sizes
        self._resized: dict[Size, NDArray[np.uint8]] = {}
        self._content: bytes | NDArray[np.uint8] | None = None
        self._digest = b""

    def digest(self) -> bytes:
        """Changes whenever the crop does, wherever its file is."""
        if not self._digest:
            content = self._read()
            shape = None if isinstance(content, bytes) else content.shape
            digest = hashlib.sha256(repr((shape, self._sample.box)).encode())
            digest.update(content if isinstance(content, bytes) else content.tobytes())
            self._digest = digest.digest()
        return self._digest

    def resized(self, size: Size) -> NDArray[np.uint8]:
        """The crop as RGB, at one of the sizes named at the start. Shrinking is antialiased."""
        if not self._resized:  # All sizes at once, so that a batch never holds full-size crops.
            crop, bicubic = self.crop(), Image.Resampling.BICUBIC
            self._resized = {s: np.asarray(crop.resize(s[::-1], bicubic)) for s in self._sizes}
        return self._resized[size]

    def crop(self) -> Image.Image:
        content, box = self._read(), self._sample.box
        try:
            image = _decode(content) if isinstance(content, bytes) else Image.fromarray(content)
            return _cut(image, box) if box else image
        except UnidentifiedImageError:
            problem = f"not one of {', '.join(_FORMATS)}" if len(content) else "the file is empty"
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            problem = str(error)
        raise UnreadableError(f"{self._sample.path}: {problem}")

    def _read(self) -> bytes | NDArray[np.uint8]:
        if self._content is None:
            sample = self._sample
            try:
                self._content = sample.pixels() if sample.pixels else Path(sample.path).read_bytes()
            except OSError as error:
                raise UnreadableError(f"{sample.path}: {error.strerror}") from None
        return self._content


def _decode(content: bytes) -> Image.Image:
    """The picture that a viewer would show."""
    image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width}×{image.height} is over the limit of {MAX_PIXELS:,} pixels")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) / 257).round().astype(np.uint8))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, BACKGROUND)
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _cut(image: Image.Image, box: Box) -> Image.Image:
    x, y, width, height = box
    left, right = max(0, round(x)), min(image.width, round(x + width))
    top, bottom = max(0, round(y)), min(image.height, round(y + height))
    if left >= right or top >= bottom:
        raise ValueError(
            f"the box {box} covers no pixel of the {image.width}×{image.height} picture"
        )
    return image.crop((left, top, right, bottom))
