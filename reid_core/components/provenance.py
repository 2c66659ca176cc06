"""Fingerprints of code, so that nothing cached outlives the code that made it."""

import hashlib
import re
import sys
import sysconfig
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

_STARTED = time.time_ns()
_LIBRARY_FOLDERS = {Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")}
# Matching too much is harmless: a word that names no module adds nothing.
_IMPORTS = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)


def code_fingerprint(module: str) -> str | None:
    """A digest of a module's whole package and of everything that the package imports.

    It is None once one of those files has changed since this process started, because the code
    in memory may then differ from the code on disk.
    """
    digest = hashlib.sha256()
    for file, source in sorted(_dependencies(module)):
        status = file.stat()
        if any(_STARTED < t <= time.time_ns() for t in (status.st_mtime_ns, status.st_ctime_ns)):
            return None
        digest.update(f"{file}:{status.st_size}:{status.st_mtime_ns}".encode(errors="replace"))
        digest.update(source)
    return digest.hexdigest() if package_files(module) else None


def package_files(module: str) -> list[Path]:
    """The code and data files of a module's top-level package."""
    origin, folders = _locate(module.partition(".")[0])
    if not folders:
        return [origin] if origin else []
    return sorted(
        file
        for folder in folders
        for file in folder.rglob("*")
        if "__pycache__" not in file.parts and not file.name.startswith(".") and file.is_file()
    )


def _dependencies(module: str) -> Iterator[tuple[Path, bytes]]:
    root = module.partition(".")[0]
    pending, seen = [root], {root}
    while pending:
        name = pending.pop()
        origin, _ = _locate(name)
        installed = origin and not _LIBRARY_FOLDERS.isdisjoint(origin.parents)
        if origin and installed and name != root and not name.startswith("reid"):
            yield origin, b""  # Upgrading a library rewrites this file.
            continue
        for file in package_files(name):
            source = file.read_bytes() if file.suffix == ".py" else b""
            yield file, source
            imported = _imported_names(source) - seen - sys.stdlib_module_names
            seen |= imported
            pending += imported


def _imported_names(source: bytes) -> set[str]:
    clauses = b",".join(first or second for first, second in _IMPORTS.findall(source))
    return set(re.findall(r"(?:^|,)\s*(\w+)", clauses.decode()))


def _locate(name: str) -> tuple[Path | None, list[Path]]:
    """A top-level module's file, and its folders if it is a package."""
    try:
        spec = find_spec(name)
    except ValueError:  # Made in memory, like a notebook's __main__.
        spec = None
    if spec is None:
        return None, []
    origin = Path(spec.origin) if spec.origin and spec.has_location else None
    return origin, [Path(folder) for folder in spec.submodule_search_locations or ()]
