"""The seven hooks. They only declare components; `reid_core.contracts` says how each computes."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import pluggy

PROJECT = "reid_core"
ENTRY_POINT_GROUP = "reid_core.plugins"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class Kind(StrEnum):
    """What a component does, in pipeline order. `reid_<kind>s` is its hook."""

    DATASET = "dataset"
    PREPROCESSOR = "preprocessor"
    DESCRIPTOR = "descriptor"
    ENCODER = "encoder"
    METRIC = "metric"
    RERANKER = "reranker"
    EVALUATOR = "evaluator"


@dataclass(frozen=True)
class Component:
    """A named class, which is imported only when somebody uses it."""

    name: str
    summary: str
    target: str
    """Where the class is, as "module:Class"."""
    paper: str | None = None


@hookspec
def reid_datasets() -> Iterable[Component]:
    """Readers that turn a path into labelled images and trials."""
    return ()


@hookspec
def reid_preprocessors() -> Iterable[Component]:
    """Stages from images to images."""
    return ()


@hookspec
def reid_descriptors() -> Iterable[Component]:
    """Stages from images to vectors, or to grids of local vectors."""
    return ()


@hookspec
def reid_encoders() -> Iterable[Component]:
    """Stages from grids to vectors."""
    return ()


@hookspec
def reid_metrics() -> Iterable[Component]:
    """Maps from features to embeddings that are compared by squared Euclidean distance."""
    return ()


@hookspec
def reid_rerankers() -> Iterable[Component]:
    """Methods that revise distances in the light of the whole gallery."""
    return ()


@hookspec
def reid_evaluators() -> Iterable[Component]:
    """Rules that turn distances and labels into scores."""
    return ()
