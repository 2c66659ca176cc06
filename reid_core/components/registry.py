"""Find the installed plugins, and the components and commands that they declare."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

import pluggy

from reid_core.components import hooks
from reid_core.components.hooks import Command, Component, Kind
from reid_core.errors import InputError, PluginError, suggest

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]*")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A declared component, and where it came from."""

    name: str
    kind: Kind
    summary: str
    paper: str | None
    target: str
    distribution: str
    version: str

    @property
    def title(self) -> str:
        """How a message that blames it begins."""
        return f"The {self.kind} {self.name} from {self.distribution}"

    def load(self) -> type:
        """Import the component's class."""
        with loading(self.title):
            return resolve_name(self.target)


@dataclass(frozen=True)
class CommandEntry:
    name: str
    summary: str
    target: str
    distribution: str


@contextmanager
def loading(title: str) -> Iterator[None]:
    """Blame a plugin for whatever goes wrong in the block."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{title} cannot be loaded: {type(error).__name__}: {error}") from error


def only[T: (Entry, CommandEntry)](claims: Sequence[T]) -> T:
    """The order of installation never picks a winner."""
    if len(claims) > 1:
        rivals = " and ".join(f"{entry.distribution} ({entry.target})" for entry in claims)
        raise InputError(
            f"The name {claims[0].name} is claimed by {rivals}. Uninstall all but one."
        )
    return claims[0]


@dataclass
class Registry:
    entries: list[Entry] = field(default_factory=list)
    commands: list[CommandEntry] = field(default_factory=list)

    def add(self, plugin: object, distribution: str, version: str) -> None:
        """Record all that a plugin declares or, if any of its hooks is wrong, nothing."""
        # A manager of its own keeps one plugin's fault from reaching the others.
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks.SPECIFICATIONS)  # type: ignore[arg-type]
        manager.register(plugin)
        manager.check_pending()
        commands = [
            CommandEntry(_name(command), command.summary, command.target, distribution)
            for declared in manager.hook.reid_commands()
            for command in declared
        ]
        self.entries += [
            _entry(component, kind, distribution, version)
            for kind in Kind
            for declared in getattr(manager.hook, kind.hook)()
            for component in declared
        ]
        self.commands += commands

    def of_kind(self, *kinds: Kind) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind in kinds]

    def find(self, name: str, *kinds: Kind) -> Entry:
        """The one component of these kinds that has this name."""
        named = [entry for entry in self.entries if entry.name == name.lower()]
        if matches := [entry for entry in named if entry.kind in kinds]:
            return only(matches)
        wanted = "component" if len(kinds) == len(Kind) else " or ".join(kinds)
        advice = suggest(name, {entry.name for entry in self.of_kind(*kinds)})
        actual = f" That name belongs to the {named[0].kind}s." if named else ""
        raise InputError(f"No {wanted} is named '{name}'.{actual} {advice}")


def _name(declared: Component | Command) -> str:
    if not NAME.fullmatch(declared.name):
        raise ValueError(f"the name {declared.name!r} is not letters, digits, _ and - alone")
    return declared.name.lower()


def _entry(component: Component, kind: Kind, distribution: str, version: str) -> Entry:
    name, summary, paper = _name(component), component.summary, component.paper
    return Entry(name, kind, summary, paper, component.target, distribution, version)


@cache
def installed() -> Registry:
    """Load each entry point on its own, so that a broken plugin stops nothing else."""
    registry = Registry()
    # A bundled plugin that is also installed alone is one module, not two rivals.
    points = {point.value: point for point in entry_points(group=hooks.ENTRY_POINT_GROUP)}
    origin = cache(lambda distribution: (distribution.name, distribution.version))
    for point in points.values():
        distribution, version = origin(point.dist)
        try:
            registry.add(point.load(), distribution, version)
        except (Exception, SystemExit) as error:
            problem = f"{type(error).__name__}: {error}"
            log.warning(
                "Skipped the broken plugin %s from %s: %s", point.name, distribution, problem
            )
    return registry


def plugins(name: str | None = None) -> list[Entry]:
    """The installed components in pipeline order, or just those with this name."""
    registry = installed()
    entries = [entry for entry in registry.entries if name is None or entry.name == name.lower()]
    if name is not None and not entries:
        registry.find(name, *Kind)  # Raises, with the nearest names.
    return sorted(entries, key=lambda entry: (list(Kind).index(entry.kind), entry.name))
