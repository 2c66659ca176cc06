"""The hooks. They only declare; `reid_core.contracts` says how each component computes."""

from dataclasses import dataclass
from enum import StrEnum
from types import SimpleNamespace

import pluggy

PROJECT = "reid_core"
ENTRY_POINT_GROUP = "reid_core.plugins"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class Kind(StrEnum):
    """What a component does, in pipeline order. Each has an entry in `capabilities.CONTRACTS`."""

    DATASET = "dataset"
    """Turns a path into labelled images and trials."""
    PREPROCESSOR = "preprocessor"
    """From images to images."""
    DESCRIPTOR = "descriptor"
    """From images to vectors, or to grids of local vectors."""
    ENCODER = "encoder"
    """From grids to vectors."""
    METRIC = "metric"
    """From features to embeddings that are compared by squared Euclidean distance."""
    RERANKER = "reranker"
    """Revises distances in the light of the whole gallery."""
    LINKER = "linker"
    """Groups tracks into people."""
    EVALUATOR = "evaluator"
    """Turns distances and labels into scores."""

    @property
    def hook(self) -> str:
        return f"reid_{self}s"


@dataclass(frozen=True)
class Component:
    """A named class, which is imported only when somebody uses it."""

    name: str
    summary: str
    target: str
    """Where the class is, as "module:Class"."""
    paper: str | None = None


@dataclass(frozen=True)
class Command:
    """`reid NAME`, which is imported only when somebody runs it."""

    name: str
    summary: str
    target: str
    """Where it is, as "module:name": a function that Typer can read, or a `typer.Typer`."""


SPECIFICATIONS = SimpleNamespace(
    {kind.hook: hookspec(lambda: ()) for kind in Kind}, reid_commands=hookspec(lambda: ())
)
"""Each hook takes no argument, and returns an iterable of `Component`, or of `Command`."""
