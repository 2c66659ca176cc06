"""Person re-identification from plugins that mix by name.

>>> import reid_core
>>> reid_core.evaluate("demo", features="gog+whosv2").scores["rank1"]  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reid_core import provenance as provenance  # It must note the time before any plugin loads.
from reid_core.components.hooks import Component, hookimpl
from reid_core.components.registry import plugins
from reid_core.components.settings import Setting
from reid_core.errors import InputError, PluginError

if TYPE_CHECKING:
    from reid_core import cache
    from reid_core.api import (
        Answer,
        Comparison,
        Gallery,
        Model,
        Result,
        compare,
        embed,
        evaluate,
        extract,
        fit,
        load_model,
        score,
        search,
    )

__all__ = [
    "Answer",
    "Comparison",
    "Component",
    "Gallery",
    "InputError",
    "Model",
    "PluginError",
    "Result",
    "Setting",
    "cache",
    "compare",
    "embed",
    "evaluate",
    "extract",
    "fit",
    "hookimpl",
    "load_model",
    "plugins",
    "score",
    "search",
]


def __getattr__(name: str) -> Any:
    # The verbs load NumPy, which declaring or listing plugins must not.
    if name == "cache":
        return import_module("reid_core.cache")
    if name in __all__:
        return getattr(import_module("reid_core.api"), name)
    raise AttributeError(f"module 'reid_core' has no attribute {name!r}")
