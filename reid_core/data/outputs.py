"""Write files whole, and for their owner alone."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from reid_core.errors import InputError

PRIVATE = 0o600


def output_path(name: str | PathLike[str], *suffixes: str) -> Path:
    """Check now that a file can be written later. Its suffix keeps it from replacing an input."""
    path = Path(name).expanduser()
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"The output's name must end in {suffixes[0]}, and {path} does not.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name for a file, which takes its real one only once it is complete."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    partial.touch(PRIVATE, exist_ok=False)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
