"""Check parsed expressions against the installed components."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from reid_core.components import registry
from reid_core.components.capabilities import CONTRACTS, DescriptorOffers, LearnerOffers, Offers
from reid_core.components.hooks import Kind
from reid_core.components.settings import parameters, resolve
from reid_core.data.files import files_at
from reid_core.errors import InputError, PluginError, suggest
from reid_core.recipes.grammar import Call, Term, format_value, parse_call, parse_sum, parse_value

_SOURCE_KIND = {
    Kind.ENCODER: Kind.DESCRIPTOR,
    Kind.DESCRIPTOR: Kind.PREPROCESSOR,
    Kind.PREPROCESSOR: Kind.PREPROCESSOR,
}


@dataclass(frozen=True, eq=False)
class Spec:
    """A component with every setting resolved. Specs that read the same are equal."""

    entry: registry.Entry
    settings: Mapping[str, Any]
    source: Spec | None = None

    def build(self) -> Any:
        """A new, unfitted instance."""
        component = self.entry.load()(**self.settings)
        if missing := CONTRACTS[self.entry.kind].lacks(component):
            raise PluginError(f"{self.entry.title} lacks {' and '.join(missing)}.")
        return component

    @cached_property
    def learns(self) -> bool:
        # The class is asked first, because some components are slow to build.
        return (
            bool(LearnerOffers.of(self.entry.load()).fit) and LearnerOffers.of(self.build()).learns
        )

    @cached_property
    def text(self) -> str:
        arguments = [self.source.text] if self.source else []
        arguments += [f"{k}={format_value(v)}" for k, v in self.settings.items() if v is not None]
        return f"{self.entry.name}({', '.join(arguments)})" if arguments else self.entry.name

    def chain(self) -> list[Spec]:
        """The stages from the picture to this one."""
        return [*self.source.chain(), self] if self.source else [self]

    def paths(self) -> list[str]:
        """The files and folders that its settings name."""
        known = parameters(self.entry.load()).values()
        return [str(path) for p in known for path in p.paths(self.settings[p.name])]

    def files(self, path: str) -> dict[tuple[str, ...], Path]:
        """The files at one of its `paths` and their companions, by the way from there to each."""
        named = Path(path)
        files = [*files_at(named), *Offers.of(self.build()).companion_files(named)]
        return {file.relative_to(named, walk_up=True).parts: file for file in files}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


def _relocated(value: object, places: Mapping[str, str]) -> object:
    if isinstance(value, list):
        return [_relocated(item, places) for item in value]
    return places.get(value, value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Part:
    """A vector that is centred and scaled on its own."""

    spec: Spec
    weight: float


@dataclass(frozen=True)
class Branch:
    """Parts that are joined before one metric. Its weight applies after the metric."""

    parts: tuple[Part, ...]
    weight: float

    @property
    def text(self) -> str:
        joined = "+".join(_weighted(part.weight, part.spec.text) for part in self.parts)
        bare = len(self.parts) == 1 and self.parts[0].weight == 1
        if self.weight == 1 and (bare or len(self.parts) > 1):
            return joined
        return f"{self.weight:.12g}*{joined if bare else f'({joined})'}"


def _weighted(weight: float, text: str) -> str:
    return text if weight == 1 else f"{weight:.12g}*{text}"


class Planner:
    """Turns expressions into specs, applying overrides like `gog.space=lab` to all of them.

    `places` says where the files that the expressions name are now.
    """

    def __init__(
        self, overrides: Iterable[str] = (), places: Mapping[str, str] | None = None
    ) -> None:
        self.places = places or {}
        self.overrides: dict[str, dict[str, object]] = {}
        self.used: set[registry.Entry] = set()
        for override in overrides:
            target, equals, value = override.partition("=")
            name, dot, setting = target.strip().lower().partition(".")
            if not (equals and dot):
                raise InputError(f"Write --set as NAME.SETTING=VALUE, not '{override}'.")
            self.overrides.setdefault(name, {})[setting] = parse_value(value)

    def component(self, expression: str, kind: Kind) -> Spec:
        return self._spec(parse_call(expression), kind)

    def alone(self, expression: str) -> Spec:
        """A component of any kind, without an input."""
        call = parse_call(expression)
        if call.source:
            raise call.source.place.error("Give the component alone, without an input.")
        return self._component(call, *Kind)

    def branch(self, expression: str) -> Branch:
        terms = parse_sum(expression)
        if len(terms) > 1:
            return Branch(tuple(self._parts(terms, 1.0)), 1.0)
        return Branch(tuple(self._parts([replace(terms[0], weight=1.0)], 1.0)), terms[0].weight)

    def check_overrides(self) -> None:
        """Refuse an override that changed nothing."""
        names = {entry.name for entry in self.used}
        for name in self.overrides.keys() - names:
            raise InputError(f"--set names '{name}', which is not in use. {suggest(name, names)}")

    def _parts(self, terms: list[Term], weight: float) -> Iterator[Part]:
        for term in terms:
            if isinstance(term.body, Call):
                spec = self._spec(term.body, Kind.DESCRIPTOR, Kind.ENCODER)
                yield from (Part(part, weight * term.weight) for part in _expand(spec))
            else:
                yield from self._parts(term.body, weight * term.weight)

    def _component(self, call: Call, *kinds: Kind) -> Spec:
        with call.place.blamed():
            entry = registry.installed().find(call.name, *kinds)
            given = call.settings | self.overrides.get(entry.name, {})
            given = {name: _relocated(value, self.places) for name, value in given.items()}
            settings = resolve(entry.name, entry.load(), given)
        self.used.add(entry)
        return Spec(entry, settings)

    def _spec(self, call: Call, *kinds: Kind) -> Spec:
        spec = self._component(call, *kinds)
        entry, settings = spec.entry, spec.settings
        if entry.kind is Kind.ENCODER and not call.source:
            raise call.place.error(
                f"{entry.name} needs a grid to encode: write {entry.name}(NAME)."
            )
        if not call.source:
            return spec
        if DescriptorOffers.of(entry.load()).look_up:
            raise call.source.place.error(
                f"{entry.name} takes no input. Settings go by name: {entry.name}(path=...)."
            )
        if entry.kind not in _SOURCE_KIND or (settings and not _names_a_component(call.source)):
            example = f"{entry.name}({next(iter(settings), 'name')}=...)"
            problem = f"'{call.source.name}' is not an input that {entry.name} takes."
            nearest = registry.installed().of_kind(_SOURCE_KIND.get(entry.kind, entry.kind))
            inputs = entry.kind in _SOURCE_KIND and nearest
            advice = f" {suggest(call.source.name, (e.name for e in nearest))}" if inputs else ""
            raise call.source.place.error(f"{problem}{advice} Settings go by name: {example}.")
        return Spec(entry, settings, self._spec(call.source, _SOURCE_KIND[entry.kind]))


def _names_a_component(call: Call) -> bool:
    return any(entry.name == call.name for entry in registry.installed().entries)


def _expand(spec: Spec) -> list[Spec]:
    """One spec for each part that the descriptor in this chain declares."""
    if spec.entry.kind is Kind.ENCODER and spec.source:
        return [replace(spec, source=part) for part in _expand(spec.source)]
    if "parts" not in DescriptorOffers.found_in(spec.entry.load()):
        return [spec]  # Building it could take an extra, or seconds.
    changes = DescriptorOffers.of(spec.build()).parts()
    return [replace(spec, settings={**spec.settings, **change}) for change in changes]
