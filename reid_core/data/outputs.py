"""Write files whole, for their owner alone, and never over somebody else's."""

import glob
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from reid_core.errors import InputError

PRIVATE = 0o600


@dataclass(frozen=True)
class Output:
    """A kind of file that we write. It replaces only an empty file, or one of its own kind."""

    what: str
    """For messages, such as "a report"."""
    is_ours: Callable[[BinaryIO], bool]
    """Whether any release wrote this file as this kind. A ValueError counts as no."""
    suffixes: tuple[str, ...] = ()

    def check(self, name: str | PathLike[str]) -> Path:
        """Call this before the work starts, so that none is wasted."""
        path = output_path(name, *self.suffixes)
        if not path.exists() or not path.stat().st_size:
            return path
        with suppress(OSError, ValueError), path.open("rb") as file:
            if self.is_ours(file):
                return path
        raise InputError(
            f"{path} exists and is not {self.what} that reid wrote. "
            "Choose another name, or delete it first."
        )

    def writing(self, name: str | PathLike[str]) -> AbstractContextManager[Path]:
        """`replacing`, after checking again: a file may have appeared during the work."""
        return replacing(self.check(name))


def output_path(name: str | PathLike[str], *suffixes: str) -> Path:
    """Check now that a file can be written later."""
    path = Path(name).expanduser()
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"The output's name must end in {suffixes[0]}, and {path} does not.")
    if path.exists() and not path.is_file():
        raise InputError(
            f"Cannot write {path}: it is {'a folder' if path.is_dir() else 'no file'}."
        )
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name for a file, which takes its real one only once it is complete.

    A link is followed, so that the old content does not live on behind it.
    """
    path = path.resolve()
    _clear_partials(path)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    with _removed_at_the_end(partial):
        partial.touch(PRIVATE, exist_ok=False)
        with _held(partial):
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)


def _clear_partials(path: Path) -> None:
    """Delete what killed writers left. A live writer holds its own."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            with _held(partial):
                pass
            partial.unlink()


@contextmanager
def _held(path: Path) -> Iterator[None]:
    """Raises BlockingIOError if another writer holds it. Windows deletes no open file anyway."""
    with path.open("r+b") as file:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise
            except OSError:
                pass  # Some network file systems have no locks.
        yield


@contextmanager
def _removed_at_the_end(path: Path) -> Iterator[None]:
    """Even under SIGTERM, which by default ends Python without running `finally`."""

    def terminate(*_: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    unhandled = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if handles := unhandled and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        if handles:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
