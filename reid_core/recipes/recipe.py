"""Recipes: short TOML files that name the features and the metric."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path

import msgspec

from reid_core.data.files import read_text
from reid_core.errors import InputError, suggest

DEFAULT = "classic"
BUILT_IN = {file.stem: file for file in sorted(Path(__file__).parent.glob("builtin/*.toml"))}


@dataclass(frozen=True)
class Recipe:
    features: list[str]
    """Expressions. Each gets a metric of its own, and the distances are summed."""
    metric: str = "xqda"
    reranker: str = "kreciprocal"
    """Used only when re-ranking is asked for."""
    description: str = ""
    linker: str = "mutual"
    """Used by `link`, and wherever training images have no identity."""


def load_recipe(source: str | PathLike[str]) -> Recipe:
    """Read a built-in recipe by its name, or anyone's from its file."""
    path = BUILT_IN.get(source.lower(), Path(source)) if isinstance(source, str) else Path(source)
    if not path.is_file():
        advice = suggest(str(source), BUILT_IN)
        raise InputError(f"'{source}' is neither a recipe file nor a built-in recipe. {advice}")
    text = read_text(path)
    try:
        written = tomllib.loads(text)
        table = {key.lower(): value for key, value in written.items()}
        known = [field.name for field in fields(Recipe)]
        if len(table) < len(written):
            raise InputError("a key is given twice, in different letter case.")
        for key in table.keys() - known:
            raise InputError(f"unknown key '{key}'. {suggest(key, known)}")
        if isinstance(table.get("features"), str):
            table["features"] = [table["features"]]
        if not table.get("features"):
            raise InputError('it needs features, such as features = ["gog"].')
        return msgspec.convert(table, Recipe)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}") from None


def choose_recipe(
    recipe: str | PathLike[str] | Recipe | None,
    features: str | Sequence[str],
    metric: str | None,
    reranker: str | None,
) -> Recipe:
    """The named recipe, or the default one, with the user's own choices in place of its own."""
    expressions = [features] if isinstance(features, str) else list(features)
    if recipe is None:
        recipe = Recipe(expressions) if expressions else DEFAULT
    base = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    return Recipe(
        expressions or base.features,
        base.metric if metric is None else metric,
        base.reranker if reranker is None else reranker,
        linker=base.linker,
    )
