"""Progress bars on standard error. They are silent unless somebody asked to see them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def show_progress(enabled: bool) -> Iterator[None]:
    """Show the tasks started inside the block, if standard error is a terminal."""
    console = Console(stderr=True) if enabled else None
    if not (console and (console.is_terminal or console.is_jupyter)):
        yield
        return
    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    display = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with display, _display.set(display):
        yield


@contextmanager
def watch_progress(listener: Listener) -> Iterator[None]:
    """Call `listener(step, done, total)` as this thread's work goes on. `total` may be None."""
    with _listener.set(listener):
        yield


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar during the block. Call the yielded function with each amount of work done."""
    display, listener, done = _display.get(), _listener.get(), 0
    bar = display.add_task(description, total=total) if display else TaskID(0)

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        if display:
            display.advance(bar, amount)
        if listener:
            listener(description, done, total)

    try:
        advance(0)
        yield advance
    finally:
        if display:
            display.remove_task(bar)
