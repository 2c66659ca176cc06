"""A component's settings, read from its constructor's signature."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from reid_core.errors import InputError, suggest

REQUIRED = inspect.Parameter.empty
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    Any: "any value",
}


@dataclass(frozen=True)
class Setting:
    """Help and bounds for one setting: `k: Annotated[int, Setting("Words.", at_least=1)] = 256`."""

    help: str = ""
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None

    def allows(self, value: object) -> bool:
        if isinstance(value, list | tuple):
            return all(map(self.allows, value))
        return not isinstance(value, int | float) or (
            (self.at_least is None or value >= self.at_least)
            and (self.above is None or value > self.above)
            and (self.at_most is None or value <= self.at_most)
        )


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any
    default: Any
    setting: Setting

    @property
    def accepts(self) -> str:
        """The allowed values, in words."""
        bounds = {
            "at least": self.setting.at_least,
            "above": self.setting.above,
            "at most": self.setting.at_most,
        }
        limits = (f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None)
        return ", ".join([_in_words(self.type), *limits])

    def paths(self, value: object) -> list[Path]:
        """The files and folders that a value names. Only a setting typed as a path names any."""
        if isinstance(value, list | tuple):
            return [path for item in value for path in self.paths(item)]
        is_path = isinstance(value, Path) or (
            isinstance(value, str) and Path in (self.type, *get_args(self.type))
        )
        return [Path(str(value))] if is_path else []

    def convert(self, value: object) -> Any:
        """The value as the constructor wants it, or None if the setting cannot take it."""
        import msgspec  # Here, so that `reid --help` does not wait for it.

        if get_origin(self.type) is Literal:
            return {str(c).lower(): c for c in get_args(self.type)}.get(str(value).lower())
        try:
            converted = msgspec.convert(value, self.type, dec_hook=_to_path)
        except msgspec.ValidationError:
            return None
        return converted if self.setting.allows(converted) else None


@cache
def parameters(component: type) -> dict[str, Parameter]:
    """A class's settings, by their names in lower case."""
    hints = get_type_hints(component.__init__, include_extras=True)  # type: ignore[misc]
    found = {}
    for name, parameter in inspect.signature(component).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hints.get(name, Any)
        kind, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        setting = next((extra for extra in extras if isinstance(extra, Setting)), Setting())
        found[name.lower()] = Parameter(name, kind, parameter.default, setting)
    return found


def resolve(owner: str, component: type, given: Mapping[str, object]) -> dict[str, Any]:
    """Every setting of a class: the given ones, checked and converted, and the defaults."""
    known = parameters(component)
    resolved = {parameter.name: parameter.default for parameter in known.values()}
    for name, value in given.items():
        if (parameter := known.get(name.lower())) is None:
            raise InputError(f"{owner} has no setting '{name}'. {suggest(name, known)}")
        resolved[parameter.name] = parameter.convert(value)
        if resolved[parameter.name] is None:
            raise InputError(f"{owner}'s {name} must be {parameter.accepts}, not {value!r}.")
    for name, value in resolved.items():
        if value is REQUIRED:
            raise InputError(f"{owner} needs the setting {name}: write {owner}({name}=...).")
    return resolved


def _to_path(kind: type, value: object) -> Path:
    if kind is not Path or not isinstance(value, str):
        raise TypeError
    return Path(value).expanduser()


def _in_words(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin in (Union, UnionType):
        return " or ".join(_in_words(member) for member in arguments if member is not NoneType)
    if origin in (list, tuple):
        return f"a list, each item {_in_words(arguments[0])}"
    return _TYPE_NAMES.get(kind, getattr(kind, "__name__", str(kind)))
