"""Results on standard output. Nothing here is markup, so users' text stays text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import typer

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}


def as_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, default=str))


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
    rows = [[cell.translate(_CONTROLS) for cell in row] for row in rows]  # No terminal commands.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for index, row in enumerate(rows):
        cells = [
            cell.rjust(width) if numbers and column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        line = "  ".join(cells).rstrip().replace("\n", "\n" + " " * (widths[0] + 2))
        typer.secho(line, bold=heading and index == 0)
