"""A grid's rows and columns: methods from recipes, tries and sweeps, and names for the data."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from reid_core.components import registry
from reid_core.components.hooks import Kind
from reid_core.data.dataset import Dataset
from reid_core.errors import InputError, suggest
from reid_core.evaluation.experiment import Contender
from reid_core.recipes.grammar import format_value, parse_value
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import DEFAULT, Recipe, choose_recipe
from reid_core.sources.opening import Data

MAX_SWEEP = 1_000


@dataclass(frozen=True)
class Variant:
    """A method, at one point of the sweep."""

    method: str
    settings: dict[str, str]
    contender: Contender


def name_methods(
    recipes: Sequence[str | PathLike[str] | Recipe],
    tries: Sequence[str],
    features: Sequence[str],
    metric: str | None,
) -> dict[str, Recipe]:
    """The recipes, and then the tries: a metric on `features`, or features under `metric`."""
    methods = []
    changes = [*(f"-f {each}" for each in features), *([f"-m {metric}"] if metric else [])]
    for recipe in recipes:
        name = " | ".join(recipe.features) if isinstance(recipe, Recipe) else str(recipe)
        methods.append((" ".join([name, *changes]), choose_recipe(recipe, features, metric, None)))
    metrics = {entry.name for entry in registry.installed().of_kind(Kind.METRIC)}
    on_features = [text for text in tries if text.partition("(")[0].strip().lower() in metrics]
    # What -f and -m say is a method itself, unless all that it does is to complete the tries.
    fills_in = (on_features or not features) and (len(on_features) < len(tries) or not metric)
    if not (recipes or (tries and fills_in)):
        name = " ".join(changes) or DEFAULT
        methods.append((name, choose_recipe(None, features, metric, None)))
    for text in tries:
        if text in on_features:
            methods.append((text, choose_recipe(None, features, text, None)))
        else:
            methods.append((text, choose_recipe(None, text, metric, None)))
    names = _told_apart([name for name, _ in methods])
    return {name: recipe for name, (_, recipe) in zip(names, methods, strict=True)}


def name_data(data: Data | Sequence[Data] | Mapping[str, Data]) -> dict[str, Data]:
    """Each by its file's name or, where that is shared, by its folder's, or else as typed."""
    if not data:
        raise InputError("Give at least one data set.")
    if isinstance(data, Mapping):
        return dict(data)
    sets = [data] if isinstance(data, str | PathLike | Dataset) else list(data)
    typed = ["data" if isinstance(each, Dataset) else str(each) for each in sets]
    own, above = [Path(text).name for text in typed], [Path(text).parent.name for text in typed]
    counts = Counter(own + [up for name, up in zip(own, above, strict=True) if own.count(name) > 1])
    names = [
        next((name for name in short if name and counts[name] == 1), text)
        for text, *short in zip(typed, own, above, strict=True)
    ]
    return dict(zip(_told_apart(names), sets, strict=True))


def _told_apart(names: Sequence[str]) -> list[str]:
    return [name if names.index(name) == n else f"{name} ({n + 1})" for n, name in enumerate(names)]


def line_up(
    methods: Mapping[str, Recipe], sweep: Sequence[str], planner: Planner, rerank: bool
) -> list[Variant]:
    """Each method at each combination of the swept settings that it has."""
    axes = dict(_axes(sweep, planner))
    if (size := math.prod(map(len, axes.values()))) > MAX_SWEEP:
        raise InputError(f"A sweep may have {MAX_SWEEP:,} combinations, not {size:,}.")

    def plan(recipe: Recipe, settings: Mapping[str, str]) -> tuple[Contender, set[str]]:
        own = Planner(f"{key}={value}" for key, value in settings.items())
        for name, values in planner.overrides.items():
            own.overrides.setdefault(name, {}).update(values)
        contender = Contender.of(recipe, own, rerank)
        planner.used |= own.used
        return contender, {entry.name for entry in own.used}

    variants = []
    for method, recipe in methods.items():
        first, used = plan(recipe, {key: values[0] for key, values in axes.items()})
        keys = [key for key in axes if key.partition(".")[0] in used]
        for number, values in enumerate(itertools.product(*(axes[key] for key in keys))):
            settings = dict(zip(keys, values, strict=True))
            variants.append(
                Variant(method, settings, plan(recipe, settings)[0] if number else first)
            )
    names = {entry.name for entry in planner.used}
    for name in {key.partition(".")[0] for key in axes} - names:
        raise InputError(f"--sweep names '{name}', which no method uses. {suggest(name, names)}")
    return variants


def _axes(sweep: Sequence[str], planner: Planner) -> Iterator[tuple[str, list[str]]]:
    taken = {f"{name}.{setting}" for name, given in planner.overrides.items() for setting in given}
    for text in sweep:
        key, _, listed = text.partition("=")
        key, values = key.strip().lower(), parse_value(f"[{listed}]")
        if "." not in key or not (values and isinstance(values, list)):
            raise InputError(f"Write --sweep as NAME.SETTING=VALUE,VALUE, not '{text}'.")
        if key in taken:
            raise InputError(f"{key} is given twice. Put all its values in one --sweep.")
        taken.add(key)
        yield key, list(dict.fromkeys(map(format_value, values)))
