"""Refusals for work that this machine has no room for."""

import shutil
import tempfile
from pathlib import Path

from reid_core.errors import InputError

MAX_IN_MEMORY = 2 << 30
"""Arrays that are gathered together, and are larger than this, are mapped from temporary files."""
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_size() -> int:
    import psutil

    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    total = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def require_memory(size: float, what: str, advice: str) -> None:
    if size > (available := memory_size()):
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and there are "
            f"{available / 1e9:,.1f} GB. {advice}"
        )


def require_disk(size: float, what: str) -> None:
    folder = tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of temporary space, and {folder} has "
            f"{free / 1e9:,.1f} GB free. Point TMPDIR at a larger disk, or use narrower features."
        )
