"""Components that have no package, such as a class in a notebook's cell."""

from collections.abc import Callable
from dataclasses import dataclass

from reid_core.components import registry
from reid_core.components.hooks import Kind
from reid_core.errors import InputError, suggest

_NOWHERE = "<this process>"
"""Its module. That has no file, so its code has no fingerprint, and nothing from it is cached."""
_ORIGIN = "a class in Python", "with reid_core.register"
"""In place of a distribution and its version, which messages tell the user to install."""


@dataclass(frozen=True)
class _Registered(registry.Entry):
    component: type

    def load(self) -> type:
        return self.component


def register[T: type](kind: str, name: str | None = None) -> Callable[[T], T]:
    """Decorate a class to use it by name, in this process. Doing so again replaces the first.

    `kind` is such as "descriptor" or "metric". The name is the class's own by default.
    """
    if kind not in Kind:
        advice = suggest(str(kind), Kind)
        raise InputError(f'Give the kind, as in @register("descriptor"). {advice}')

    def add(component: T) -> T:
        called, known = (name or component.__name__).lower(), registry.installed()
        if not registry.NAME.fullmatch(called):
            raise InputError(f"The name {called!r} must be letters, digits, _ and - alone.")
        others = [e for e in known.entries if not isinstance(e, _Registered) or e.name != called]
        for rival in (entry for entry in others if entry.name == called):
            raise InputError(f"{rival.title} has that name. Write register('{kind}', 'my_name').")
        summary = (component.__doc__ or "").strip().partition("\n")[0]
        target = f"{_NOWHERE}:{component.__qualname__}"
        entry = _Registered(called, Kind(kind), summary, None, target, *_ORIGIN, component)
        known.entries = [*others, entry]
        return component

    return add
