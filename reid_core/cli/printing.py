"""Results on standard output. Nothing here is markup, so users' text stays text."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from reid_core.components.registry import Entry
from reid_core.components.settings import REQUIRED, parameters
from reid_core.recipes.grammar import format_value

if TYPE_CHECKING:
    from reid_core.api import Answer, Comparison, Model, Result

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}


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


def result(outcome: Result, json: bool) -> None:
    from reid_core.results import heading

    if json:
        _json_with_notes(outcome.to_dict(), outcome.notes)
        return
    setup, method = outcome.setup, {}
    if "recipe" in setup:
        method = _recipe(setup["recipe"], setup["choices"])
    fields(_about(outcome, method))
    rows = [["%", *map(heading, outcome.scores)]]
    labelled = {"score": outcome}
    if outcome.before_rerank:
        labelled = {"plain": outcome.before_rerank, "re-ranked": outcome}
    for label, scored in labelled.items():
        rows.append([label, *(f"{value:.2f}" for value in scored.scores.values())])
        if scored.trials > 1:
            rows.append(["  std", *(f"{value:.2f}" for value in scored.std.values())])
    _scores(rows, outcome.notes)


def comparison(outcome: Comparison, json: bool) -> None:
    from reid_core.results import heading

    first = next(iter(outcome.results.values()))
    if json:
        _json_with_notes(outcome.to_dict(), first.notes)
        return
    fields(_about(first, {}))
    figures = [name for name in first.scores if name in ("rank1", "map")] or list(first.scores)
    titles = (title for name in figures for title in (heading(name), "difference (95%)"))
    rows = [["recipe", *titles, "width", "seconds"]]
    for name, scored in outcome.results.items():
        if before := scored.before_rerank:
            plain = (cell for figure in figures for cell in (f"{before.scores[figure]:.2f}", ""))
            rows.append([f"{name}, plain", *plain, "", ""])
        row = [f"{name}, re-ranked" if before else name]
        for figure in figures:
            gap = outcome.differences.get(name, {}).get(figure)
            interval = f"{gap.mean:+.2f} [{gap.low:+.2f}, {gap.high:+.2f}]" if gap else ""
            row += [f"{scored.scores[figure]:.2f}", interval]
        rows.append([*row, f"{scored.setup['width']:,}", f"{scored.seconds:.1f}"])
    _scores(rows, first.notes)


def model(fitted: Model, path: Path) -> None:
    people = fitted.calibration and len(fitted.calibration.names)
    fields(
        {
            "model": f"{path} ({len(fitted.content) / 1e6:,.1f} MB)",
            **_recipe(fitted.recipe, [fitted.choices]),
            "width": f"{fitted.width:,}",
            "calibrated": f"on {people} held-out identities" if people else "no",
        }
    )


def people(counts: Mapping[str, int], json: bool) -> None:
    if json:
        as_json([{"identity": name, "images": count} for name, count in counts.items()])
    else:
        _table([["identity", "images"], *([n, f"{c:,}"] for n, c in counts.items())], heading=True)


def answers(found: Sequence[Answer], json: bool) -> None:
    if json:
        as_json([asdict(answer) for answer in found])
        return
    for answer in found:
        unnamed = "not named (uncalibrated model)" if answer.threshold is None else "unknown"
        verdict = answer.identity or (unnamed if answer.valid else "invalid box")
        box = f" [{' '.join(f'{n:g}' for n in answer.box)}]" if answer.box else ""
        limit = f"  (threshold {answer.threshold:.4g})" if answer.threshold is not None else ""
        _table([[f"{answer.query}{box}: {verdict}{limit}"]], heading=True)
        ranked = enumerate(answer.matches, 1)
        _table([[f"{n:>4}", f"{m.distance:.4g}", m.identity, m.path] for n, m in ranked])


def _json_with_notes(value: object, notes: Sequence[str]) -> None:
    as_json(value)
    for note in notes:
        typer.echo(f"note: {note}", err=True)


def _scores(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> None:
    typer.echo()
    _table(rows, heading=True, numbers=True)
    if notes:
        typer.echo("\n" + "\n".join(f"note: {note}" for note in notes))


def _about(outcome: Result, method: Mapping[str, str]) -> dict[str, str]:
    setup, about = outcome.setup, {}
    if "dataset" in setup:
        about["data"] = setup["dataset"] + (" (synthetic images)" if setup["synthetic"] else "")
    about |= method
    about |= {key: setup[key] for key in ("reranker", "protocol", "evaluator") if setup.get(key)}
    counts = f"{outcome.queries:,} scored, {outcome.skipped_queries:,} skipped for having no match"
    return about | {"trials": str(outcome.trials), "queries": counts}


def _recipe(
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


def _table(rows: Sequence[Sequence[str]], heading: bool = False, numbers: bool = False) -> None:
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
