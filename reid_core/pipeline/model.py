"""A plan fitted to one trial's training images. It turns any sample into an embedding."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.errors import InputError
from reid_core.pipeline import checks
from reid_core.pipeline.extractor import BATCH, Batch, Extractor, Stages
from reid_core.pipeline.graph import Node, in_order
from reid_core.recipes.plan import Branch, Spec
from reid_core.toolkit.arrays import gather, release, unit_rows
from reid_core.toolkit.parallel import parallel_each, runs
from reid_core.toolkit.progress import task

T = TypeVar("T")


class Pipeline:
    """What a recipe computes, before any fitting."""

    def __init__(self, branches: Sequence[Branch], metric: Spec) -> None:
        self.branches = branches
        self.metric = metric
        self.nodes = {part.spec: Node.of(part.spec) for b in branches for part in b.parts}
        self.learners = [n for n in in_order(self.nodes.values()) if n.spec and n.spec.learns]

    def prepare(
        self, extractor: Extractor, trains: Sequence[Indices], tests: Sequence[Indices]
    ) -> None:
        """Extract now whatever these trials would otherwise extract more than once."""
        if len(trains) > 1:
            rows = np.unique(np.concatenate([*trains, *tests]))
        elif len(self.learners) + len(self.branches) > 1:
            rows = np.unique(trains[0])
        else:
            return
        last_fixed = ([n for n in node.chain() if n.is_fixed][-1] for node in self.nodes.values())
        if len(rows):
            extractor.hold(list(dict.fromkeys(last_fixed)), rows)

    def fit(self, extractor: Extractor, rows: Indices, seed: int) -> "Model":
        for spec in (*(node.specs[-1] for node in self.learners), self.metric):
            if spec.learns and not len(rows):
                raise InputError(
                    f"{spec.entry.name} learns from training images, and the data has none to "
                    "spare. Add a train split or more identities, or use methods that learn "
                    "nothing, such as -f gog -m cosine."
                )
        labels = Labels.of([extractor.samples[row] for row in rows])
        stages: dict[Node, Any] = {}
        shared: dict[Hashable, Any] = {}
        for node in in_order(self.nodes.values()):
            if node.spec and not node.is_fixed:
                stages[node] = node.spec.build()
                if node.spec.learns:
                    with task(f"Fitting {node.spec.entry.name}"):
                        training = _Training(
                            labels, seed, node.source, extractor, rows, stages, shared
                        )
                        stages[node].fit(training)
        heads = [Head(b, [self.nodes[p.spec] for p in b.parts], self.metric) for b in self.branches]
        for head in heads:
            if len(rows):
                head.fit(extractor, rows, stages, labels)
        return Model(stages, heads)


@dataclass
class Head:
    """One branch: centre each part, scale it to unit length, join them, and apply the metric."""

    branch: Branch
    nodes: list[Node]
    metric_spec: Spec
    means: list[Floats] = field(default_factory=list)
    """Empty if there were no training images, and then nothing is centred."""

    def __post_init__(self) -> None:
        self.metric = self.metric_spec.build()

    def fit(self, extractor: Extractor, rows: Indices, stages: Stages, labels: Labels) -> None:
        batches = extractor.map(self._parts, rows, "Describing training images", stages)
        joined = self._measure_means(batches, len(rows))
        if not self.metric_spec.learns:
            deque(joined, maxlen=0)
            return
        features = gather(joined, len(rows))
        edges = list(accumulate(len(mean) for mean in self.means[:-1]))

        def normalise(run: slice) -> None:
            self._join(np.split(features[run], edges, axis=1), out=features[run])
            release(features)

        parallel_each(normalise, runs(len(rows), BATCH))
        with task(f"Fitting {self.metric_spec.entry.name}"):
            self.metric.fit(features, labels)

    def embed(self, batch: Batch) -> Floats:
        joined = self._join(self._parts(batch))
        embeddings = checks.transform(self.metric_spec, self.metric, joined, batch.samples)
        return embeddings * np.float32(math.sqrt(self.branch.weight))

    def _parts(self, batch: Batch) -> list[Floats]:
        return [batch.vectors(node) for node in self.nodes]

    def _measure_means(self, batches: Iterable[list[Floats]], count: int) -> Iterator[Floats]:
        """Pass each batch on with its parts side by side, and set the means after the last."""
        totals: dict[int, Any] = defaultdict(float)
        for parts in batches:
            for index, part in enumerate(parts):
                totals[index] += part.sum(axis=0, dtype=np.float64)
            yield np.concatenate(parts, axis=1)
        self.means = [(total / count).astype(np.float32) for total in totals.values()]

    def _join(self, parts: Sequence[Floats], out: Floats | None = None) -> Floats:
        if out is None:
            out = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), np.float32)
        start = 0
        for index, part in enumerate(parts):
            columns = out[:, start : start + part.shape[1]]
            np.subtract(part, self.means[index] if self.means else 0, out=columns)
            unit_rows(columns, math.sqrt(self.branch.parts[index].weight))
            start += part.shape[1]
        return out


@dataclass(frozen=True)
class Model:
    stages: Stages
    heads: list[Head]

    def embed(self, extractor: Extractor, rows: Indices) -> Floats:
        """The heads' embeddings side by side, so that their squared distances add up."""

        def embed_batch(batch: Batch) -> Floats:
            return np.concatenate([head.embed(batch) for head in self.heads], axis=1)

        return gather(extractor.map(embed_batch, rows, "Embedding", self.stages), len(rows))


@dataclass
class _Training:
    """Implements `contracts.Training`."""

    labels: Labels
    seed: int
    _source: Node
    _extractor: Extractor
    _rows: Indices
    _stages: Stages
    _shared: dict[Hashable, Any]

    def take(self, rows: Indices) -> NDArray[Any]:
        return gather(self._map(lambda inputs: inputs, self._rows[rows]), len(rows))

    def map(self, function: Callable[[NDArray[Any]], T]) -> Iterator[T]:
        return self._map(function, self._rows)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        if (self._source, key) not in self._shared:
            self._shared[self._source, key] = compute()
        return self._shared[self._source, key]

    def _map(self, function: Callable[[NDArray[Any]], T], rows: Indices) -> Iterator[T]:
        return self._extractor.map(
            lambda batch: function(batch[self._source]),
            rows,
            "Reading training images",
            self._stages,
        )
