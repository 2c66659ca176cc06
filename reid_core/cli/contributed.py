"""The commands that are imported only when run: our own groups, and those that plugins bring."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from reid_core.components import registry
from reid_core.components.registry import CommandEntry

GROUPS = {
    "gallery": "Enrol, list, correct and erase people.",
    "plugins": "List, describe, start and check plugins.",
    "cache": "Inspect or empty the feature cache.",
}

log = logging.getLogger(__name__)


class Declared(TyperCommand):
    """Stands in the list of commands for one that is imported only when it is run."""

    def __init__(self, claims: Sequence[CommandEntry]) -> None:
        super().__init__(claims[0].name, help=claims[0].summary)
        self._claims = claims

    def load(self) -> Any:
        entry = registry.only(self._claims)
        with registry.loading(f"The command {entry.name} from {entry.distribution}"):
            target = resolve_name(entry.target)
            if isinstance(target, typer.Typer):
                group = typer.main.get_group(target)
                group.name, group.help = entry.name, group.help or entry.summary
                return group
            app = typer.Typer(add_completion=False, rich_markup_mode=None)
            app.command(entry.name)(target)
            return typer.main.get_command(app)

    def make_context(self, *arguments: Any, **settings: Any) -> Any:
        return self.load().make_context(*arguments, **settings)


class WithPlugins(TyperGroup):
    """It looks for plugins only when its own commands do not suffice."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._has_looked = False
        for name, summary in GROUPS.items():
            entry = CommandEntry(name, summary, f"reid_core.cli.{name}:app")
            self.commands[name] = Declared([entry])

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            self._look()
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: Any) -> list[str]:
        self._look()
        return super().list_commands(ctx)

    def _look(self) -> None:
        if self._has_looked:
            return
        self._has_looked = True
        claims = defaultdict(list)
        for entry in registry.commands():
            if entry.name in self.commands:
                who = f"{entry.name} from {entry.distribution}"
                log.warning("Skipped the command %s: it is built in.", who)
            else:
                claims[entry.name].append(entry)
        self.commands.update({name: Declared(claims[name]) for name in sorted(claims)})
