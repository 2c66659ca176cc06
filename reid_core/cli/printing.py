"""Results on standard output. Nothing here is markup, so users' text stays text."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from reid_core.components.registry import Entry
from reid_core.components.settings import REQUIRED, parameters
from reid_core.recipes.grammar import format_value

if TYPE_CHECKING:
    from reid_core.api import Result

_HEADINGS = {"map": "mAP", "map_trapezoid": "mAP (trapezoid)", "minp": "mINP"}


def as_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, default=str))


def fields(values: Mapping[str, object]) -> None:
    _table([[name, str(value)] for name, value in values.items()])


def components(entries: Sequence[Entry]) -> None:
    rows = [[entry.name, entry.kind, entry.distribution, entry.summary] for entry in entries]
    _table([["name", "kind", "from", "summary"], *rows], heading=True)


def describe(entry: Entry) -> dict[str, Any]:
    """All that is known of a component, which takes importing it."""
    loaded = entry.load()
    settings = [
        {
            "name": parameter.name,
            "required": parameter.default is REQUIRED,
            "default": None if parameter.default is REQUIRED else parameter.default,
            "accepts": parameter.accepts,
            "help": parameter.setting.help,
        }
        for parameter in parameters(loaded).values()
    ]
    return asdict(entry) | {"description": inspect.getdoc(loaded) or "", "settings": settings}


def component(entry: Entry) -> None:
    described = describe(entry)
    typer.secho(f"{entry.name}: {entry.summary}", bold=True)
    typer.echo(f"{entry.kind.capitalize()} from {entry.distribution} {entry.version}")
    typer.echo(f"\n{described['description']}")
    if entry.paper:
        typer.echo(f"\nPaper: {entry.paper}")
    typer.echo("\nSettings:" if described["settings"] else "\nIt has no settings.")
    for setting in described["settings"]:
        default = "" if setting["default"] is None else f"={format_value(setting['default'])}"
        required = ", required" if setting["required"] else ""
        typer.echo(f"  {setting['name']}{default}  ({setting['accepts']}{required})")
        if setting["help"]:
            typer.echo(f"      {setting['help']}")


def result(outcome: "Result", json: bool) -> None:
    if json:
        as_json(outcome.to_dict())
        for note in outcome.notes:
            typer.echo(f"note: {note}", err=True)
        return
    setup = outcome.setup
    about = {}
    if "dataset" in setup:
        about["data"] = setup["dataset"] + (" (synthetic images)" if setup["synthetic"] else "")
        about["features"] = "\n".join(setup["recipe"]["features"])
        about["metric"] = setup["recipe"]["metric"]
    about |= {
        name: setup[name] for name in ("reranker", "protocol", "evaluator") if setup.get(name)
    }
    about["trials"] = str(outcome.trials)
    about["queries"] = (
        f"{outcome.queries:,} scored, {outcome.skipped_queries:,} skipped for having no match"
    )
    fields(about)

    rows = [["%", *(_HEADINGS.get(name, name.replace("rank", "rank-")) for name in outcome.scores)]]
    labelled = {"score": outcome}
    if outcome.before_rerank:
        labelled = {"plain": outcome.before_rerank, "re-ranked": outcome}
    for label, scored in labelled.items():
        rows.append([label, *(f"{value:.2f}" for value in scored.scores.values())])
        if scored.trials > 1:
            rows.append(["  std", *(f"{value:.2f}" for value in scored.std.values())])
    typer.echo()
    _table(rows, heading=True, numbers=True)
    if outcome.notes:
        typer.echo("\n" + "\n".join(f"note: {note}" for note in outcome.notes))


def _table(rows: Sequence[Sequence[str]], heading: bool = False, numbers: bool = False) -> None:
    """Aligned columns that never wrap, so that they can be searched and pasted."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for index, row in enumerate(rows):
        cells = [
            cell.rjust(width) if numbers and column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        line = "  ".join(cells).rstrip().replace("\n", "\n" + " " * (widths[0] + 2))
        typer.secho(line, bold=heading and index == 0)
