"""Person re-identification from plugins that mix by name.

>>> import reid_core
>>> reid_core.evaluate("demo", features="gog+whosv2").scores["rank1"]  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reid_core.components import provenance as provenance  # It notes the time before plugins load.
from reid_core.components.hooks import Command, Component, hookimpl
from reid_core.components.registry import plugins
from reid_core.components.settings import Setting
from reid_core.errors import ConflictError, ContradictionError, InputError, PluginError

if TYPE_CHECKING:
    from reid_core import cache
    from reid_core.components.registering import register
    from reid_core.evaluation.evaluating import compare, evaluate
    from reid_core.evaluation.scoring import score
    from reid_core.gallery.gallery import Gallery, search
    from reid_core.linking.linking import link
    from reid_core.linking.outcome import Linking
    from reid_core.models.exporting import export
    from reid_core.models.extraction import embed, extract
    from reid_core.models.fitting import fit
    from reid_core.models.model import Model, load_model
    from reid_core.models.trackers import TrackerAdapter
    from reid_core.reports.figures import plot
    from reid_core.results import Answer, Comparison, Result
    from reid_core.toolkit.progress import watch_progress

# The verbs load NumPy, which declaring or listing plugins must not.
_LAZY = {
    "components.registering": ("register",),
    "evaluation.evaluating": ("compare", "evaluate"),
    "evaluation.scoring": ("score",),
    "gallery.gallery": ("Gallery", "search"),
    "linking.linking": ("link",),
    "linking.outcome": ("Linking",),
    "models.exporting": ("export",),
    "models.extraction": ("embed", "extract"),
    "models.fitting": ("fit",),
    "models.model": ("Model", "load_model"),
    "reports.figures": ("plot",),
    "models.trackers": ("TrackerAdapter",),
    "results": ("Answer", "Comparison", "Result"),
    "toolkit.progress": ("watch_progress",),
}

__all__ = [
    "Answer",
    "Command",
    "Comparison",
    "Component",
    "ConflictError",
    "ContradictionError",
    "Gallery",
    "InputError",
    "Linking",
    "Model",
    "PluginError",
    "Result",
    "Setting",
    "TrackerAdapter",
    "cache",
    "compare",
    "embed",
    "evaluate",
    "export",
    "extract",
    "fit",
    "hookimpl",
    "link",
    "load_model",
    "plot",
    "plugins",
    "register",
    "score",
    "search",
    "watch_progress",
]


def __getattr__(name: str) -> Any:
    if name == "cache":
        return import_module("reid_core.cache")
    for module, names in _LAZY.items():
        if name in names:
            return getattr(import_module(f"reid_core.{module}"), name)
    raise AttributeError(f"module 'reid_core' has no attribute {name!r}")
