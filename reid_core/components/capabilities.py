"""What each kind of component must offer, and what it may.

What it must offer is a protocol in `reid_core.contracts`. What it may offer is a field below, whose
default is what is assumed of a component without it. The core asks components in no other way.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, Self, get_protocol_members

import numpy as np

from reid_core import contracts
from reid_core.components.hooks import Kind
from reid_core.contracts import Floats, Labels, Training
from reid_core.data.dataset import Dataset, Indices, Sample


@dataclass(frozen=True)
class Offers:
    """What any component may offer."""

    companion_files: Callable[[Path], Iterable[Path]] = lambda path: ()
    """The files beside one that a setting names, such as its weights, that are needed with it."""

    @classmethod
    def of(cls, component: object) -> Self:
        return cls(**cls.found_in(component))

    @classmethod
    def found_in(cls, component: object) -> dict[str, Any]:
        """A setting that happens to have a method's name is not that method."""
        found = {}
        for name, is_method in _declared(cls).items():  # type: ignore[arg-type]  # A class hashes.
            value = getattr(component, name, None)
            if value is not None and callable(value) == is_method:
                found[name] = value
        return found


@cache
def _declared(offers: type[Offers]) -> dict[str, bool]:
    """Each offer's name, and whether it is a method."""
    return {each.name: each.default is None or callable(each.default) for each in fields(offers)}


@dataclass(frozen=True)
class ReaderOffers(Offers):
    fallback: bool = False
    """Whether it reads a general layout, and so yields to the readers of specific ones."""
    read_siblings: Callable[[Sequence[Path]], Dataset] | None = None
    """Reads folders from a shell glob as it would their parent, if that held nothing else."""


@dataclass(frozen=True)
class LearnerOffers(Offers):
    fit: Callable[..., object] | None = None
    needs_training: bool = True
    """False if, with these settings, there is nothing to fit."""

    @property
    def learns(self) -> bool:
        return self.fit is not None and self.needs_training


@dataclass(frozen=True)
class StageOffers(LearnerOffers):
    """What a preprocessor, a descriptor or an encoder may offer."""

    fit: Callable[[Training], object] | None = None
    supervised: bool = True
    """False if `fit` never looks at identities. It is then shown every training image, even when
    some are held back for a metric to validate on."""
    fetch_weights: Callable[[], object] = lambda: None
    """Puts pretrained weights in underscore attributes, unless they are there already. It is called
    at the start of each run."""
    unread_by_fit: tuple[str, ...] = ()
    """The settings that change nothing that `fit` remembers, so that it is recalled under any."""


@dataclass(frozen=True)
class VectorOffers(StageOffers):
    """What a descriptor or an encoder may offer."""

    pooling: str = "mean"
    """How several pictures of one person are best merged: "mean" or "max", their maximum."""
    heights: Callable[[int], Floats] = lambda width: np.full(width, np.nan, np.float32)
    """For each of this many values, how far down the crop it describes, from 0 to 1. A metric can
    then treat stripes of the crop separately."""


@dataclass(frozen=True)
class DescriptorOffers(VectorOffers):
    parts: Callable[[], Sequence[Mapping[str, object]]] = lambda: [{}]
    """The changes of settings that each give one part. Parts are cached, centred and scaled
    separately, as if the user had joined them with `+`."""
    look_up: Callable[[Sequence[Sample], Sequence[bytes]], Floats] | None = None
    """Stands in for `transform`, to give vectors that were computed elsewhere. It gets the samples
    and their pictures' digests, and what it returns is never cached."""
    to_onnx: Callable[[Any, str], str] | None = None
    """Adds `transform` to a `toolkit.onnx_graph.OnnxGraph`, so that models can be exported. It is
    given the name of float32 RGB planes from 0 to 1, and returns that of the vectors."""


@dataclass(frozen=True)
class EncoderOffers(VectorOffers):
    width: Callable[[tuple[int, ...]], int] = lambda grid: 0
    """The width that a grid of this shape gives, so that too large a job is refused at once."""


@dataclass(frozen=True)
class MetricOffers(LearnerOffers):
    fit: Callable[[Floats, Labels], object] | None = None
    """Learns from one row for each training image. A matrix too large for memory arrives mapped
    from disk. It is also given these keyword arguments, if it names them:

    - `unseen`: the rows that no supervised stage was fitted on, or None if there is no such stage.
      Only these are fit to validate on.
    - `heights`: each column's place in the crop, from 0 to 1, or NaN where that is unknown.
    """
    tunes: bool = False
    """Whether it chooses its own settings."""
    choices_: dict[str, Any] = field(default_factory=dict)
    """What it chose."""
    memory: Callable[[int, int], int] = lambda images, width: 0
    """The bytes that `fit` needs, so that too large a job is refused at once."""
    to_onnx: Callable[[Any, str], str] | None = None
    """As for a descriptor, from features to embeddings."""


def fit_metric(
    metric: Any, features: Floats, labels: Labels, unseen: Indices | None, heights: Floats
) -> None:
    offered = {"unseen": unseen, "heights": heights}
    named = inspect.signature(metric.fit).parameters
    metric.fit(features, labels, **{name: offered[name] for name in offered if name in named})


@dataclass(frozen=True)
class Contract:
    must: tuple[type, ...]
    """Protocols, of which a component keeps at least one."""
    may: type[Offers] = Offers

    def lacks(self, component: object) -> list[str]:
        """What is missing from the protocol that it comes nearest to."""
        members = (sorted(get_protocol_members(protocol)) for protocol in self.must)
        missing = [[name for name in names if not hasattr(component, name)] for names in members]
        return min(missing, key=len)


CONTRACTS = {
    Kind.DATASET: Contract((contracts.DatasetReader, contracts.DatasetGenerator), ReaderOffers),
    Kind.PREPROCESSOR: Contract((contracts.Preprocessor,), StageOffers),
    Kind.DESCRIPTOR: Contract((contracts.Descriptor,), DescriptorOffers),
    Kind.ENCODER: Contract((contracts.Encoder,), EncoderOffers),
    Kind.METRIC: Contract((contracts.Metric,), MetricOffers),
    Kind.RERANKER: Contract((contracts.Reranker,)),
    Kind.LINKER: Contract((contracts.Linker,)),
    Kind.EVALUATOR: Contract((contracts.Evaluator, contracts.LinkEvaluator)),
}
