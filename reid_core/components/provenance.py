"""Fingerprints of code, so that nothing cached outlives the code that made it."""

import re
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

_STARTED = time.time_ns()
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_MAX_READ = 1 << 20
# Matching too much is harmless: a word that names no module adds nothing.
_IMPORTS = re.compile(
    rb"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[\w.,* \t]+)", re.MULTILINE
)
# What only declares, checks or schedules work cannot change a value.
_INERT = re.compile(
    r"reid_core\.(Component|InputError|PluginError|Setting|hookimpl"
    r"|cache|components|contracts|errors|recipes|toolkit\.(limits|parallel|progress))\b"
)


def code_fingerprint(module: str, whole_packages: bool = True) -> str | None:
    """A digest of a module, and of the modules and libraries that it imports, directly or not.

    With `whole_packages`, each package but the core counts whole, with its data files. The digest
    is None once one of those files has changed since this process started, because the code in
    memory may then differ from the code on disk.
    """
    import hashlib  # Here, because every command loads this module, and few need a digest.

    digest, files = hashlib.sha256(), _dependencies(module, whole_packages)
    for file, content in sorted(files.items(), key=lambda item: (item[0].name, item[1])):
        status = file.stat()
        if any(_STARTED < t <= time.time_ns() for t in (status.st_mtime_ns, status.st_ctime_ns)):
            return None
        digest.update(file.name.encode(errors="replace") + hashlib.sha256(content).digest())
    return digest.hexdigest() if files else None


def _dependencies(module: str, whole_packages: bool) -> dict[Path, bytes]:
    """Each file, with its content or with what stands for that."""
    found: dict[Path, bytes] = {}
    done: set[str] = set()
    root, pending, seen = module.partition(".")[0], [module], {module}
    while pending:
        top, *inner = pending.pop().split(".")
        origin, folders = _locate(top)
        whole = whole_packages and top != "reid_core"
        if whole and top in done:
            continue
        done.add(top)
        installed = origin and not _LIBRARY_FOLDERS.isdisjoint(origin.parts)
        if origin and installed and top != root and not top.startswith("reid"):
            found[origin] = _stamp(origin)  # Upgrading a library rewrites this file.
            continue
        files = _files(origin, folders, inner, whole)
        for file in (file for file in files if file not in found):
            is_source = file.suffix == ".py"
            small = is_source or file.stat().st_size <= _MAX_READ
            found[file] = file.read_bytes() if small else _stamp(file)
            inside = [file.relative_to(f).parts[:-1] for f in folders if file.is_relative_to(f)]
            package = [top, *inside[0]] if inside else []
            imported = set(_imports(found[file], package) if is_source else ()) - seen
            seen |= imported
            pending += imported
    return found


def _files(origin: Path | None, folders: list[Path], inner: list[str], whole: bool) -> list[Path]:
    """A package's files, or else the one that defines a dotted name inside it."""
    if whole and folders:
        files = (file for folder in folders for file in folder.rglob("[!.]*"))
        return [file for file in files if "__pycache__" not in file.parts and file.is_file()]
    for depth in range(len(inner), 0, -1):
        for place in (folder.joinpath(*inner[:depth]) for folder in folders):
            for file in (place / "__init__.py", place.with_suffix(".py")):
                if file.is_file():
                    return [file]
    return [origin] if origin else []


def _imports(source: bytes, package: list[str]) -> Iterator[str]:
    """The dotted names that a file in this package imports, where they can change a value."""
    for origin, names in _IMPORTS.findall(source):
        base = origin.decode().lstrip(".")
        above = package[: len(package) + 1 - dots] if (dots := len(origin) - len(base)) else []
        for name in re.findall(r"\w+(?:\.\w+)*|\*", names.decode(errors="replace")):
            dotted = ".".join(filter(None, [*above, base, name]))
            if not _INERT.match(dotted) and dotted.split(".")[0] not in sys.stdlib_module_names:
                yield dotted


def _stamp(file: Path) -> bytes:
    status = file.stat()
    return f"{file}:{status.st_size}:{status.st_mtime_ns}".encode(errors="replace")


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
