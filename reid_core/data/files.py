"""List pictures and folders as a person sees them."""

import io
import json
import os
import re
from pathlib import Path

from reid_core.errors import InputError

_PICTURES = "jpg jpeg jpe jfif png bmp tif tiff webp gif ppm pgm avif heic heif"
PICTURE_SUFFIXES = tuple(f".{suffix}" for suffix in _PICTURES.split())
_DATE = r"20\d\d[01]\d[0-3]\d"
MARKET_NAME = re.compile(
    rf"(?!{_DATE})(?P<identity>-1|\d+)_c0*(?P<camera>\d+)(?!\d).*", re.IGNORECASE
)
"""The field's usual file name, such as 0002_c1s1_000451_03.jpg. A date is no identity."""
_CLUTTER = ("__MACOSX", "@eaDir")


def is_picture(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES)


def subfolders(folder: Path) -> list[Path]:
    return [Path(entry) for entry in _entries(folder) if entry.is_dir()]


def subfolder(folder: Path, *names: str) -> Path | None:
    """The sub-folder that has one of these names, in any letter case."""
    wanted = [name.lower() for name in names]
    return next((path for path in subfolders(folder) if path.name.lower() in wanted), None)


def pictures_in(folder: Path) -> list[str]:
    """The paths of the pictures directly inside a folder, sorted."""
    return [
        entry.path for entry in _entries(folder) if is_picture(entry.name) and not entry.is_dir()
    ]


def pictures_under(folder: Path, _above: tuple[Path, ...] = ()) -> list[str]:
    """The paths of the pictures at any depth, sorted. Links are followed, but not in circles."""
    real = folder.resolve()
    if real in _above:
        return []
    nested = (pictures_under(child, (*_above, real)) for child in subfolders(folder))
    return pictures_in(folder) + [path for paths in nested for path in paths]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.is_dir():
        return []
    try:
        with os.scandir(folder) as entries:
            visible = [e for e in entries if not e.name.startswith(".") and e.name not in _CLUTTER]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from None
    return sorted(visible, key=lambda entry: entry.name)


def files_at(path: Path) -> list[Path]:
    """The file itself, or every file under a folder."""
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """Unicode in any of its encodings, which include Excel's "Unicode text", with any line ends."""
    content = read_bytes(path)
    try:
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not Unicode text. Save it as UTF-8, which Excel calls 'CSV UTF-8'."
        ) from None
