"""Find the installed plugins, and the components and commands that they declare."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import Distribution, entry_points
from pkgutil import resolve_name
from typing import Any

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
    owner: Distribution | None = None

    @property
    def distribution(self) -> str:
        """Read only for a message, since parsing a package's metadata is slow."""
        return self.owner.name if self.owner else "reid-core"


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

    def __post_init__(self) -> None:
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks.SPECIFICATIONS)  # type: ignore[arg-type]

    def add(self, plugin: object, distribution: str, version: str) -> None:
        """Record all of a plugin's components or, if any of its hooks is wrong, none."""
        with self._alone(plugin) as hook:
            self.entries += [
                _entry(component, kind, distribution, version)
                for kind in Kind
                for declared in getattr(hook, kind.hook)()
                for component in declared
            ]

    def add_commands(self, plugin: object, owner: Distribution) -> None:
        with self._alone(plugin) as hook:
            self.commands += [
                CommandEntry(_name(command), command.summary, command.target, owner)
                for declared in hook.reid_commands()
                for command in declared
            ]

    @contextmanager
    def _alone(self, plugin: object) -> Iterator[pluggy.HookRelay]:
        """The hooks with only this plugin behind them, so that its fault reaches no other."""
        try:
            self._manager.register(plugin)
            self._manager.check_pending()
            yield self._manager.hook
        finally:
            self._manager.unregister(plugin)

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
    registry, origin = Registry(), cache(lambda owner: (owner.name, owner.version))
    _each_plugin(lambda plugin, owner: registry.add(plugin, *origin(owner)))
    return registry


def commands() -> list[CommandEntry]:
    """Apart from the components, which `reid --help` need not wait for."""
    registry = Registry()
    _each_plugin(registry.add_commands)
    return registry.commands


def _each_plugin(use: Callable[[object, Any], None]) -> None:
    """Load each entry point on its own, so that a broken plugin stops nothing else."""
    # A bundled plugin that is also installed alone is one module, not two rivals.
    points = {point.value: point for point in entry_points(group=hooks.ENTRY_POINT_GROUP)}
    for point in points.values():
        try:
            use(point.load(), point.dist)
        except (Exception, SystemExit) as error:
            owner, problem = point.dist and point.dist.name, f"{type(error).__name__}: {error}"
            log.warning("Skipped the broken plugin %s from %s: %s", point.name, owner, problem)


def plugins(name: str | None = None) -> list[Entry]:
    """The installed components in pipeline order, or just those with this name."""
    registry = installed()
    entries = [entry for entry in registry.entries if name is None or entry.name == name.lower()]
    if name is not None and not entries:
        registry.find(name, *Kind)  # Raises, with the nearest names.
    return sorted(entries, key=lambda entry: (list(Kind).index(entry.kind), entry.name))
