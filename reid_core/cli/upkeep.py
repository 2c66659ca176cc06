"""Commands for plugins and the cache."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

import reid_core
from reid_core.cli import options, printing
from reid_core.components.hooks import Kind


class _ShowsByDefault(TyperGroup):
    """Lets `reid plugins` and `reid plugins NAME` stand for `reid plugins show`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        explicit = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(
            ctx, args if explicit or ctx.resilient_parsing else ["show", *args]
        )


plugins = options.group(cls=_ShowsByDefault, help="List, describe, start and check plugins.")
cache = options.group(help="Inspect or empty the feature cache.")


@plugins.command()
def show(
    name: Annotated[str | None, Argument(help="Show this one's settings and paper.")] = None,
    json: options.Json = False,
) -> None:
    """List the components, or describe one. The word show may be left out."""
    entries = reid_core.plugins(name)
    if json:
        printing.as_json([printing.describe(e) if name else asdict(e) for e in entries])
    elif name:
        for entry in entries:
            printing.component(entry)
    else:
        printing.components(entries)


@plugins.command()
def new(
    name: Annotated[str, Argument(help="What users will type to use it.")],
    kind: Annotated[Kind, Option(case_sensitive=False, help="What it does.")] = Kind.DESCRIPTOR,
) -> None:
    """Write a small working package, with a test, into ./reid-NAME."""
    from reid_core.scaffold import write_plugin

    folder = write_plugin(name, kind, Path())
    typer.echo(
        f"Wrote {folder}. Next:\n  pip install -e ./{folder}\n  reid plugins check {name.lower()}"
    )


@plugins.command()
def check(
    name: Annotated[
        str, Argument(metavar="NAME", help="With settings if wanted: 'gog(space=lab)'.")
    ],
    data: Annotated[Path | None, Option(help="For a data set reader: something to read.")] = None,
) -> None:
    """Hold a component to its contract."""
    from reid_core import testing

    passed = testing.check(name, data)
    typer.echo("\n".join(f"ok  {what}" for what in passed))


@cache.command()
def info(json: options.Json = False) -> None:
    """Show where the cache is, and how full."""
    state = reid_core.cache.info()
    if json:
        printing.as_json(asdict(state))
    else:
        size = f"{state.bytes / 1e6:,.1f} MB of at most {state.limit_bytes / 1e6:,.0f} MB"
        printing.fields({"path": state.path, "entries": f"{state.entries:,}", "size": size})


@cache.command()
def clear() -> None:
    """Delete everything in the cache."""
    reid_core.cache.clear()
    typer.echo("The cache is empty.")
