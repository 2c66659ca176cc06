"""The templates, and how they write counts and times."""

from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from reid_serve import clock


def render(template: str, **values: Any) -> HTMLResponse:
    page = _environment().get_template(template).render(values)
    return HTMLResponse(page.encode(errors="replace"))  # A file's name need not be valid Unicode.


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,}\N{NO-BREAK SPACE}{one if count == 1 else many or f'{one}s'}"


def distance(value: float) -> str:
    return f"{round(value, 4):.3g}"


def address(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def spread[T](items: Sequence[T], most: int) -> list[T]:
    """Evenly spaced ones, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(step * (len(items) - 1) / (most - 1))] for step in range(most)]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("reid_serve"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {each.__name__: each for each in (counted, distance, spread)}
    environment.filters["number"] = "{:,}".format
    environment.globals |= {"address": address, "clock": clock}
    return environment
