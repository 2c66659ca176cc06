"""All that the commands print. Nothing here is markup, so users' text stays text."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import typer

# What commands a terminal or reorders a line, and the bytes of a file's name that are not text.
_UNSAFE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def say(text: str = "", *, err: bool = False, bold: bool = False) -> None:
    """The one way to the terminal."""
    if err:  # Looked up each time, because a progress display swaps it to print above its bars.
        sys.stderr.write(f"{escaped(text)}\n")
    else:
        typer.secho(escaped(text), bold=bold or None)


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def as_json(value: object) -> None:
    say(json.dumps(value, indent=2, default=str))


def fields(values: Mapping[str, object]) -> None:
    table([[name, str(value)] for name, value in values.items()])


def recipe(
    recipe: Mapping[str, Any], choices: Sequence[Sequence[Mapping[str, Any]]]
) -> dict[str, str]:
    """`choices` has, for each trial, what each branch's metric chose."""

    def span(values: list[Any]) -> str:
        if isinstance(values[0], str) or min(values) == max(values):
            return " or ".join(dict.fromkeys(map(str, values)))
        return f"{min(values)} to {max(values)}"

    lines = []
    for trials in zip(*choices, strict=True):
        names = dict.fromkeys(name for chosen in trials for name in chosen)
        lines.append(", ".join(f"{n} {span([c[n] for c in trials if n in c])}" for n in names))
    described = {"features": "\n".join(recipe["features"]), "metric": recipe["metric"]}
    return described | ({"tuned": "\n".join(lines)} if any(lines) else {})


def table(rows: Sequence[Sequence[str]], heading: bool = False, numbers: bool = False) -> None:
    """Aligned columns that never wrap, so that they can be searched and pasted."""
    rows = [[escaped(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for index, row in enumerate(rows):
        cells = [
            cell.rjust(width) if numbers and column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        line = "  ".join(cells).rstrip().replace("\n", "\n" + " " * (widths[0] + 2))
        say(line, bold=heading and index == 0)
