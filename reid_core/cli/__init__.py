"""The `reid` command."""

import atexit
import gc
import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from reid_core.cli import cache, evaluation, gallery, models, options, plugins, printing
from reid_core.errors import InputError, PluginError

BAD_INPUT, FAILURE = 2, 1

app = options.group(
    help="Person re-identification from plugins that mix by name.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(evaluation.app)
app.add_typer(models.app)
app.add_typer(gallery.app)
app.add_typer(plugins.app, name="plugins")
app.add_typer(cache.app, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        printing.say(f"reid-core {version('reid-core')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress display swaps it to print above its bars.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"{prefix}{record.getMessage()}\n")


_handler = _StandardError()


def main(arguments: list[str] | None = None) -> None:
    # Scanning the objects that imports leave behind would cost a short command a tenth more.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("reid_core")
    log.addHandler(_handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="reid")
    except (InputError, PluginError, OSError, MemoryError) as error:
        sys.stderr.write(f"error: {error or type(error).__name__}\n")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILURE)
