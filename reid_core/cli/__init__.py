"""The `reid` command."""

import atexit
import gc
import io
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

import typer

from reid_core.cli import evaluation, linking, models, options, printing, search
from reid_core.cli.contributed import WithPlugins
from reid_core.errors import InputError, PluginError

BAD_INPUT, FAILURE = 2, 1


class _EscapesUsageErrors(WithPlugins):
    """They quote arguments, and a shell's glob can put any file's name among those."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _escaping():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _escaping():
            return super().invoke(ctx)


@contextmanager
def _escaping() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        error.message = printing.escaped(error.message)
        raise


app = options.group(
    cls=_EscapesUsageErrors,
    help="Person re-identification from plugins that mix by name.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(evaluation.app)
app.add_typer(models.app)
app.add_typer(linking.app)
app.add_typer(search.app)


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
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        printing.say(f"{prefix}{self.format(record).rstrip()}", err=True)


_handler = _StandardError()


def main(arguments: list[str] | None = None) -> None:
    # Scanning the objects that imports leave behind would cost a short command a tenth more.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    _route_output()
    try:
        app(arguments, prog_name="reid")
    except (InputError, PluginError, OSError, MemoryError) as error:
        printing.say(f"error: {str(error) or type(error).__name__}", err=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILURE)
    except Exception:
        printing.say(traceback.format_exc().rstrip(), err=True)
        sys.exit(FAILURE)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch loads it, and it would list frozen objects as leaks.
        gc.freeze()


def _route_output() -> None:
    """Send our log, plugins' logs and Python's warnings through `printing.say`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows code page lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.lastResort = _handler
    for name in ("reid_core", "py.warnings"):
        logging.getLogger(name).addHandler(_handler)
    logging.getLogger("reid_core").setLevel(logging.INFO)
    logging.captureWarnings(True)
