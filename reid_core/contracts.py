"""What each kind of component must do.

A component is a plain class; it inherits nothing from here. Its constructor takes its settings by
keyword, with type annotations. One that learns has a `fit` method, and keeps what it learned in
attributes whose names end in an underscore, as arrays, JSON values or dicts of those.

`transform` is called from several threads at once, on batches of any size. It must not change its
input, and an image's result must not depend on the rest of the batch.

What a component may offer besides is in `components/capabilities.py`.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from reid_core.data.dataset import Dataset, Indices, Sample
from reid_core.data.times import to_seconds
from reid_core.data.tracks import Visits, codes
from reid_core.data.travel import Travel

Images = NDArray[np.uint8]
"""RGB pictures, shaped (images, height, width, 3)."""
Floats = NDArray[np.float32]
Seconds = NDArray[np.float64]
Distances = Callable[[slice], Floats]
"""Gives the distances from a run of queries to the whole gallery, so that the full matrix need
never exist. It may be called from several threads."""


@dataclass(frozen=True)
class Labels:
    """What is known of each image. Equal codes mean the same person, camera, picture or track."""

    identities: Indices
    cameras: Indices
    """−1 where the camera is not known."""
    images: Indices
    tracks: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    """−1 where the image is in no track."""
    times: Seconds = field(default_factory=lambda: np.empty(0))
    """NaN where the time is not known."""

    def __post_init__(self) -> None:
        for name, unknown in (("tracks", -1), ("times", np.nan)):
            if not len(getattr(self, name)):
                object.__setattr__(self, name, np.full(len(self), unknown))

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        """Number the samples' labels in order of first appearance."""
        return cls(
            codes([sample.identity for sample in samples]),
            codes([sample.camera for sample in samples]),
            codes([(sample.path, sample.box, sample.identity) for sample in samples]),
            codes([sample.track_key for sample in samples]),
            np.array([to_seconds(sample.time) for sample in samples]),
        )

    def __len__(self) -> int:
        return len(self.identities)

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})


class Training(Protocol):
    """The training images as one stage sees them: as the output of the stage before it."""

    labels: Labels
    seed: int

    def map[T](
        self, function: Callable[[NDArray[Any]], T], rows: Indices | None = None
    ) -> Iterator[T]:
        """Apply a function to batches of input, on all cores, and yield the results in order.

        It covers every training image, or only those in `rows`.
        """

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for all the stages with this input, these images and this key."""

    def remember(self, value: bytes) -> None:
        """Keep a checkpoint or a result in the cache, in place of the last one."""

    def recall(self) -> bytes | None:
        """What was remembered by a fit with the same code, settings, images, labels and seed."""


class Preprocessor(Protocol):
    def transform(self, images: Images) -> Images:
        """Pictures of the same size. They arrive at the size that the descriptor asks for."""


class Descriptor(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """The height and width to which pictures are resized."""

    def transform(self, images: Images) -> Floats:
        """Vectors (images, width), or grids of local vectors (images, rows, columns, depth)."""


class Encoder(Protocol):
    def transform(self, grids: Floats) -> Floats:
        """One vector for each grid."""


class Metric(Protocol):
    def transform(self, features: Floats) -> Floats:
        """Embeddings whose squared Euclidean distances are the learned distances."""


class Reranker(Protocol):
    def rerank(self, query: Floats, gallery: Floats) -> Distances:
        """New distances between embeddings. It sees no labels."""


@dataclass(frozen=True)
class Sightings:
    """Tracks to be linked, numbered from 0, with all that is known of them."""

    vectors: Floats
    """One or more rows for each track: a model's embeddings, or reduced features."""
    tracks: Indices
    """Each row's track."""
    visits: Visits
    groups: Indices
    """For each track. Those with the same code are known to be one person."""
    settled: NDArray[np.bool_]
    """For each track, whether its group is a known person. Two such groups are never joined."""
    apart: Indices
    """Rows of two tracks that are different people. They are in different groups."""
    travel: Travel | None = None
    """What was learned of the site before."""


@dataclass(frozen=True)
class Links:
    people: Indices
    """For each track. The same code means the same person."""
    confidences: Floats
    """For each track, the probability that it is with the right person, or rightly alone."""
    doubts: Sequence[tuple[int, int, float]] = ()
    """Two tracks worth asking about, and the probability that they show one person."""


class Linker(Protocol):
    def link(self, sightings: Sightings) -> Links: ...


@dataclass(frozen=True)
class Scores:
    """One trial's outcome. Figures and curves are in percent, and get averaged over trials."""

    figures: dict[str, float]
    queries: int
    """How many queries were scored."""
    skipped_queries: int = 0
    """How many more had no possible match."""
    curves: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What a reader must know to interpret the figures."""
    rankings: dict[str, NDArray[Any]] = field(default_factory=dict)
    """For paired comparisons. "query" holds the query behind each ranking that was scored, and a
    figure's name holds the values of which that figure is the mean."""


@runtime_checkable
class Evaluator(Protocol):
    def evaluate(
        self, distances: Distances, query: Labels, gallery: Labels, rng: np.random.Generator
    ) -> Scores: ...


@runtime_checkable
class LinkEvaluator(Protocol):
    """An evaluator that scores the people that a linker found, instead of distances."""

    def score(self, found: Indices, truth: Indices, crops: Indices) -> Scores:
        """For each track: the person found, the true person, and how many crops it has."""


@runtime_checkable
class DatasetReader(Protocol):
    def recognises(self, path: Path) -> bool:
        """Whether this file or folder has the reader's layout. It should be quick."""

    def read(self, path: Path) -> Dataset: ...


@runtime_checkable
class DatasetGenerator(Protocol):
    def generate(self) -> Dataset:
        """A data set that has nothing to read."""
