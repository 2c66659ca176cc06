"""Progress bars on standard error. They are silent unless somebody asked to see them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def show_progress(enabled: bool) -> Iterator[None]:
    """Show the tasks started inside the block, if standard error is a terminal."""
    console = Console(stderr=True)
    if not (enabled and (console.is_terminal or console.is_jupyter)):
        yield
        return
    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar during the block. Call the yielded function with each amount of work done."""
    display = _display.get()
    if display is None:
        yield lambda _: None
        return
    bar = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(bar, amount)
    finally:
        display.remove_task(bar)
