"""The `plugins` commands."""

import inspect
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperGroup

import reid_core
from reid_core.cli import options, printing
from reid_core.components.hooks import Kind
from reid_core.components.registry import Entry
from reid_core.components.settings import REQUIRED, parameters
from reid_core.recipes.grammar import format_value


class _ShowsByDefault(TyperGroup):
    """Lets `reid plugins` and `reid plugins NAME` stand for `reid plugins show`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        explicit = args and args[0] in (*self.commands, *ctx.help_option_names)
        if not (explicit or ctx.resilient_parsing):
            args = ["show", *args]
        return super().parse_args(ctx, args)


app = options.group(cls=_ShowsByDefault)


@app.command()
def show(
    name: Annotated[str | None, Argument(help="Show this one's settings and paper.")] = None,
    json: options.Json = False,
) -> None:
    """List the components, or describe one. The word show may be left out."""
    entries = reid_core.plugins(name)
    if json:
        printing.as_json([_describe(e) if name else asdict(e) for e in entries])
    elif name:
        for entry in entries:
            _print_component(entry)
    else:
        rows = [[entry.name, entry.kind, entry.distribution, entry.summary] for entry in entries]
        printing.table([["name", "kind", "from", "summary"], *rows], heading=True)


@app.command()
def new(
    name: Annotated[str, Argument(help="What users will type to use it.")],
    kind: Annotated[Kind, Option(case_sensitive=False, help="What it does.")] = Kind.DESCRIPTOR,
) -> None:
    """Write a small working package, with a test, into ./reid-NAME."""
    from reid_core.components.scaffold import write_plugin

    folder = write_plugin(name, kind, Path())
    printing.say(
        f"Wrote {folder}. Next:\n  pip install -e ./{folder}\n  reid plugins check {name.lower()}"
    )


@app.command()
def check(
    name: Annotated[
        str, Argument(metavar="NAME", help="With settings if wanted: 'gog(space=lab)'.")
    ],
    data: Annotated[Path | None, Option(help="For a data set reader: something to read.")] = None,
) -> None:
    """Hold a component to its contract."""
    from reid_core import testing

    passed = testing.check(name, data)
    printing.say("\n".join(f"ok  {what}" for what in passed))


def _describe(entry: Entry) -> dict[str, Any]:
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


def _print_component(entry: Entry) -> None:
    described = _describe(entry)
    printing.say(f"{entry.name}: {entry.summary}", bold=True)
    printing.say(f"{entry.kind.capitalize()} from {entry.distribution} {entry.version}")
    printing.say(f"\n{described['description']}")
    if entry.paper:
        printing.say(f"\nPaper: {entry.paper}")
    printing.say("\nSettings:" if described["settings"] else "\nIt has no settings.")
    for setting in described["settings"]:
        default = "" if setting["default"] is None else f"={format_value(setting['default'])}"
        required = ", required" if setting["required"] else ""
        printing.say(f"  {setting['name']}{default}  ({setting['accepts']}{required})")
        if setting["help"]:
            printing.say(f"      {setting['help']}")
