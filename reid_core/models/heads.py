"""The end of a branch: from its parts' vectors to an embedding."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from reid_core.components.capabilities import VectorOffers, fit_metric
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.engine import checks
from reid_core.engine.batch import Batch, Stages
from reid_core.engine.extractor import BATCH, Extractor
from reid_core.engine.graph import Node
from reid_core.recipes.plan import Branch, Spec
from reid_core.toolkit.arrays import gather, release, unit_rows
from reid_core.toolkit.parallel import parallel_each, runs
from reid_core.toolkit.progress import task


@dataclass
class Head:
    """Centres each part, scales it to unit length, joins them, and applies the metric."""

    branch: Branch
    nodes: list[Node]
    metric_spec: Spec
    means: list[Floats] = field(default_factory=list)
    """Empty if there were no training images, and then nothing is centred."""

    def __post_init__(self) -> None:
        self.metric = self.metric_spec.build()

    def fit(
        self,
        extractor: Extractor,
        rows: Indices,
        stages: Stages,
        labels: Labels,
        unseen: Indices | None,
    ) -> None:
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
        parts = zip(self.nodes, self.means, strict=True)
        heights = np.concatenate([VectorOffers.of(stages[n]).heights(len(m)) for n, m in parts])
        with task(f"Fitting {self.metric_spec.entry.name}"):
            fit_metric(self.metric, features, labels, unseen, heights)

    def embed(self, batch: Batch, pool: Callable[[Node, Floats], Floats]) -> Floats:
        joined = self._join([pool(node, batch.vectors(node)) for node in self.nodes])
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
