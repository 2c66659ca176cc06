"""Compute the graph's nodes for batches of samples, on all cores, and nothing twice."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from reid_core.cache import Cache
from reid_core.components.hooks import Kind
from reid_core.data.dataset import Indices, Sample
from reid_core.data.pictures import Picture, UnreadableError
from reid_core.errors import InputError
from reid_core.pipeline import checks
from reid_core.pipeline.graph import Node, in_order
from reid_core.toolkit.arrays import gather_each, release
from reid_core.toolkit.parallel import jobs, parallel_map, runs
from reid_core.toolkit.progress import task

BATCH = 128

T = TypeVar("T")
Stages = Mapping[Node, Any]
"""The instances that compute nodes."""


class Extractor:
    """One run's samples, with every output that does not depend on training data."""

    def __init__(
        self, samples: Sequence[Sample], outputs: Iterable[Node], cache: Cache | None
    ) -> None:
        self.samples = samples
        self.cache = cache
        nodes = in_order(outputs)
        self.sizes = {node.size for node in nodes}
        self.stages = {node: node.spec.build() for node in nodes if node.spec and node.is_fixed}
        cacheable = [
            n for n in self.stages if n.spec and n.spec.entry.kind is not Kind.PREPROCESSOR
        ]
        self.fingerprints = {node: node.fingerprint() for node in cacheable if cache}
        self.shapes: dict[Node, tuple[int, ...]] = {}
        self.held: dict[Node, NDArray[Any]] = {}
        self.held_at = np.full(len(samples), -1)

    def hold(self, nodes: Sequence[Node], rows: Indices) -> None:
        """Compute fixed nodes now, in one pass, and keep them for the rest of the run."""
        batches = self.map(lambda batch: [batch[node] for node in nodes], rows, "Extracting")
        self.held = dict(zip(nodes, gather_each(batches, len(rows)), strict=True))
        self.held_at[rows] = np.arange(len(rows))

    def map(
        self,
        function: Callable[["Batch"], T],
        rows: Indices,
        description: str,
        fitted: Stages | None = None,
    ) -> Iterator[T]:
        """Apply a function to batches of these rows, and yield its results in order."""
        stages = {**self.stages, **(fitted or {})}
        pieces = [rows[run] for run in runs(len(rows), min(BATCH, -(-len(rows) // jobs())) or 1)]
        results = parallel_map(lambda piece: function(Batch(self, piece, stages)), pieces)
        try:
            with task(description, len(rows)) as advance:
                for piece, result in zip(pieces, results, strict=True):
                    advance(len(piece))
                    yield result
        except UnreadableError as first:
            raise self._every_unreadable(first) from None

    def _every_unreadable(self, first: UnreadableError) -> InputError:
        """Name all the bad files at once, so that the user mends them in one go."""

        def problem(sample: Sample) -> str | None:
            try:
                Picture(sample).crop()
            except UnreadableError as error:
                return str(error)
            return None

        with task("Looking for other unreadable images"):
            problems = list(filter(None, parallel_map(problem, self.samples))) or [str(first)]
        listed = "\n  ".join(problems)
        return InputError(f"Replace or remove these images, which cannot be read:\n  {listed}")


class Batch:
    """Some samples. Indexing it by a node computes that node, or recalls it."""

    def __init__(self, extractor: Extractor, rows: Indices, stages: Stages) -> None:
        self.rows = rows
        self.samples = [extractor.samples[row] for row in rows]
        self._extractor = extractor
        self._stages = stages
        self._pictures = [Picture(sample, extractor.sizes) for sample in self.samples]
        self._values: dict[Node, NDArray[Any]] = {}

    def __getitem__(self, node: Node) -> NDArray[Any]:
        if node not in self._values:
            extractor = self._extractor
            places = extractor.held_at[self.rows]
            if node in extractor.held and places.min() >= 0:
                self._values[node] = extractor.held[node][places]
                release(extractor.held[node])
            elif extractor.cache and (fingerprint := extractor.fingerprints.get(node)):
                self._values[node] = self._through_cache(node, extractor.cache, fingerprint)
            else:
                self._values[node] = self._compute(node, range(len(self.rows)))
        return self._values[node]

    def vectors(self, node: Node) -> NDArray[np.float32]:
        """A node's output, which must be one vector for each sample."""
        output = self[node]
        if node.spec:
            checks.require_vectors(node.spec, output)
        return output

    def _through_cache(self, node: Node, cache: Cache, fingerprint: bytes) -> NDArray[Any]:
        keys = [
            hashlib.sha256(fingerprint + picture.digest()).digest() for picture in self._pictures
        ]
        found = {key: np.frombuffer(value, np.float32) for key, value in cache.get(keys).items()}
        if missing := [index for index, key in enumerate(keys) if key not in found]:
            computed = self._compute(node, missing)
            if computed.ndim > 2:  # A grid is quicker to compute again than to read back.
                self._extractor.fingerprints[node] = None
                return computed
            fresh = dict(zip((keys[index] for index in missing), computed, strict=True))
            cache.put({key: vector.tobytes() for key, vector in fresh.items()})
            found |= fresh
        return np.stack([found[key] for key in keys])

    def _compute(self, node: Node, indices: Sequence[int]) -> NDArray[Any]:
        if node.spec is None:
            return np.stack([picture.resized(node.size) for picture in self._pictures])
        inputs = self[node.source]
        if len(indices) < len(inputs):
            inputs = inputs[list(indices)]
        samples = [self.samples[index] for index in indices]
        output = checks.transform(node.spec, self._stages[node], inputs, samples)
        usual = self._extractor.shapes.setdefault(node, output.shape[1:])
        if node.is_fixed and output.shape[1:] != usual:
            raise checks.blame(node.spec, f"the shape {output.shape[1:]} after {usual}", samples[0])
        return output
