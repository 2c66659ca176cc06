"""The `reid` command."""

import logging
import sys

from reid_core.cli.commands import app
from reid_core.errors import InputError, PluginError

BAD_INPUT, FAILURE = 2, 1


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress display swaps it to print above its bars.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"{prefix}{record.getMessage()}\n")


_handler = _StandardError()


def main(arguments: list[str] | None = None) -> None:
    log = logging.getLogger("reid_core")
    log.addHandler(_handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="reid")
    except (InputError, PluginError, OSError, MemoryError) as error:
        sys.stderr.write(f"error: {error or type(error).__name__}\n")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILURE)
