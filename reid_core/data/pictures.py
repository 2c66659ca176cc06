"""Decoding and resizing. Every feature depends on these, so they are settled here alone."""

import hashlib
import io
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from reid_core.data.dataset import Box, Sample
from reid_core.errors import InputError

Size = tuple[int, int]
"""Height and width."""

MAX_PIXELS = 80_000_000
BACKGROUND = (128, 128, 128, 255)
"""What shows through a transparent picture."""
# Not every format that Pillow knows: some hand the file to another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_BICUBIC = Image.Resampling.BICUBIC
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis", b"ftypmif1")
_EXIF = b"Exif\0\0"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadableError(InputError):
    """A picture cannot be decoded."""


class EmptyBoxError(UnreadableError):
    """A box covers no pixel."""


class Reader:
    """Reads samples, for one thread. Consecutive boxes in one frame share the work on it."""

    def __init__(self) -> None:
        self._read_file = _keeping_last(Path.read_bytes)
        self._hash = _keeping_last(hashlib.sha256)
        self._decode = _keeping_last(decode)

    def content(self, sample: Sample) -> bytes | NDArray[np.uint8]:
        with _blamed(sample, OSError, ValueError):
            return sample.pixels() if sample.pixels else self._read_file(Path(sample.path))

    def digest(self, sample: Sample, content: bytes | NDArray[np.uint8]) -> bytes:
        """Changes whenever the crop does, wherever its file is."""
        if isinstance(content, bytes):
            return hashlib.sha256(self._hash(content).digest() + repr(sample.box).encode()).digest()
        return hashlib.sha256(repr(content.shape).encode() + content.tobytes()).digest()

    def crop(self, sample: Sample, content: bytes | NDArray[np.uint8]) -> Image.Image:
        with _blamed(sample, Exception):  # A damaged file can make a decoder raise anything.
            if not isinstance(content, bytes):
                image = _from_array(content) if content.size else None
            elif sample.box:
                frame = self._decode(content)
                rows, columns = window(sample.box, frame.height, frame.width)
                corners = columns.start, rows.start, columns.stop, rows.stop
                image = frame.crop(corners)
            else:
                image = decode(content)
        if not (image and image.width and image.height):
            raise EmptyBoxError(f"{sample.name}: the box covers no pixel of the picture")
        return image


def _keeping_last[T, R](function: Callable[[T], R]) -> Callable[[T], R]:
    """`lru_cache(1)`, which takes too long to set up for every call from a tracker."""
    last: dict[T, R] = {}

    def call(argument: T) -> R:
        if argument not in last:
            last.clear()
            last[argument] = function(argument)
        return last[argument]

    return call


def _from_array(pixels: NDArray[np.uint8]) -> Image.Image:
    if pixels.strides[2:] != (-1,):
        return Image.fromarray(pixels)
    # It is a view of BGR, which Pillow reorders several times faster than NumPy.
    height, width, _ = pixels.shape
    return Image.frombytes("RGB", (width, height), pixels[..., ::-1].tobytes(), "raw", "BGR")


class Picture:
    """A sample's pixels, read and decoded at most once and only if they are needed."""

    def __init__(
        self, sample: Sample, sizes: Collection[Size] = (), reader: Reader | None = None
    ) -> None:
        self._sample = sample
        self._sizes = sizes
        self._reader = reader or Reader()
        self._resized: dict[Size, NDArray[np.uint8]] = {}
        self._content: bytes | NDArray[np.uint8] | None = None
        self._digest = b""

    def digest(self) -> bytes:
        self._digest = self._digest or self._reader.digest(self._sample, self.content())
        return self._digest

    def resized(self, size: Size) -> NDArray[np.uint8]:
        """The crop as RGB, at one of the sizes named at the start. Shrinking is antialiased."""
        if not self._resized and (pixels := self._ready_pixels()) is not None:
            self._resized = {size: pixels}
        if not self._resized:  # All sizes at once, so that a batch never holds full-size crops.
            crop = self.crop()
            self._resized = {each: np.asarray(resize(crop, each)) for each in self._sizes}
        return self._resized[size]

    def crop(self) -> Image.Image:
        return self._reader.crop(self._sample, self.content())

    def content(self) -> bytes | NDArray[np.uint8]:
        if self._content is None:
            self._content = self._reader.content(self._sample)
        return self._content

    def _ready_pixels(self) -> NDArray[np.uint8] | None:
        """An array that has the only size that is wanted need not go through Pillow."""
        content = self.content()
        if isinstance(content, bytes) or {(*s, 3) for s in self._sizes} != {content.shape}:
            return None
        # A channel at a time, since NumPy is slow to copy a view of BGR whole.
        return np.stack(np.unstack(content, axis=2), axis=2) if content.dtype == np.uint8 else None


def resize(image: Image.Image, size: Size) -> Image.Image:
    """Bicubic and antialiased, after averaging whole blocks down to twice the size.

    Stored embeddings depend on every byte of this. Pillow's releases differ in the order of the two
    passes and in how they round a block's mean, so both are settled here, as Pillow 12 had them.
    """
    height, width = size
    if image.size == (width, height):
        return image
    across, down = max(1, image.width // (2 * width)), max(1, image.height // (2 * height))
    right, bottom = image.width / across, image.height / down
    if across > 1 or down > 1:
        image = _block_means(image, across, down)

    def in_width(image: Image.Image) -> Image.Image:
        return image.resize((width, image.height), _BICUBIC, (0, 0, right, image.height))

    def in_height(image: Image.Image) -> Image.Image:
        return image.resize((image.width, height), _BICUBIC, (0, 0, image.width, bottom))

    is_sliver = image.height > max(100 * image.width, height)
    return in_width(in_height(image)) if is_sliver else in_height(in_width(image))


def _block_means(image: Image.Image, across: int, down: int) -> Image.Image:
    """The blocks at the right and the bottom may be cut off. Division is in 24-bit fixed point."""
    if max(across, down) == 2:  # Halving is exact in any Pillow, and five times quicker there.
        return image.reduce((across, down))

    def add_rows(values: NDArray[Any], count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        sums = values[::count].astype(np.uint32, order="C")
        for offset in range(1, count):
            sums[: len(values[offset::count])] += values[offset::count]
        return sums, np.minimum(count, len(values) - count * np.arange(len(sums)))

    sums, heights = add_rows(np.asarray(image), down)
    sums, widths = add_rows(np.ascontiguousarray(sums.transpose(1, 2, 0)), across)
    areas = (widths[:, None, None] * heights).astype(np.uint32)
    sums += areas // 2
    sums *= (2**24 / areas.astype(np.float32)).astype(np.uint32)
    planes = (sums >> 24).astype(np.uint8).transpose(1, 2, 0)
    return Image.merge("RGB", [Image.fromarray(np.ascontiguousarray(plane)) for plane in planes])


def window(box: Box, height: int, width: int) -> tuple[slice, slice]:
    """The rows and columns of a frame that a box covers. There may be none."""

    def span(start: float, length: float, limit: int) -> slice:
        if not np.isfinite(start + length):
            return slice(0, 0)
        first, stop = (min(max(0, round(edge)), limit) for edge in (start, start + length))
        return slice(first, max(first, stop))

    return span(box[1], box[3], height), span(box[0], box[2], width)


def thumbnail(crop: Image.Image) -> bytes:
    """A small JPEG, for people to look at."""
    small, file = crop.copy(), io.BytesIO()
    small.thumbnail((96, 128))
    small.info.clear()  # A comment or a location in the original must not travel with it.
    small.save(file, "JPEG", quality=80)
    return file.getvalue()


def open_header(content: bytes) -> Image.Image:
    if not content:
        raise ValueError("the file is empty")
    try:
        image = _open(content)
    except UnidentifiedImageError:
        if content[4:12] in _HEIC_BRANDS:
            raise ValueError(
                "HEIC cannot be decoded. Convert it to JPEG, as with `magick mogrify -format jpg`"
            ) from None
        raise ValueError(f"damaged, or not one of {', '.join(_FORMATS)}") from None
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width}×{image.height} is over the limit of {MAX_PIXELS:,} pixels")
    return image


def _open(content: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        # Pillow disowns a whole JPEG for one bad tag, so it gets the tags once the file is open.
        image = Image.open(io.BytesIO(content.replace(_EXIF, bytes(6), 1)), formats=["JPEG"])
        image.info["exif"] = content[content.find(_EXIF) :]
        return image


def decode(content: bytes) -> Image.Image:
    return as_shown(open_header(content))


def as_shown(image: Image.Image) -> Image.Image:
    """The RGB picture that a viewer would show."""
    image = _upright(image)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) / 257).round().astype(np.uint8))
    if image.mode == "F":  # Floating-point files run from 0 to 1.
        levels = np.nan_to_num(np.asarray(image)).clip(0, 1)
        image = Image.fromarray((levels * 255).round().astype(np.uint8))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, BACKGROUND)
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` writes every tag back, and so fails on any that is mistyped."""
    image.load()  # A TIFF turns itself here, and then has no orientation.
    with suppress(Exception):  # No viewer could read these tags.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return image.transpose(_TURNS[orientation])
    return image


@contextmanager
def _blamed(sample: Sample, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except errors as error:
        raise UnreadableError(f"{sample.path}: {getattr(error, 'strerror', '') or error}") from None
