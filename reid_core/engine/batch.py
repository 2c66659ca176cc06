"""Compute the graph's nodes for a few samples, and nothing twice."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.cache import Cache
from reid_core.components.capabilities import DescriptorOffers
from reid_core.data.dataset import Indices, Sample
from reid_core.data.pictures import Picture, Reader
from reid_core.engine import checks
from reid_core.engine.graph import Node
from reid_core.toolkit.parallel import side_by_side

Stages = Mapping[Node, Any]
"""The instances that compute nodes."""


@dataclass(frozen=True)
class Workshop:
    """What every batch of a run works with."""

    stages: Stages
    cache: Cache | None = None
    fingerprints: dict[Node, bytes | None] = field(default_factory=dict)
    shapes: dict[Node, tuple[int, ...]] = field(default_factory=dict)


class Batch:
    """Some samples. Indexing it by a node computes that node, or recalls it."""

    def __init__(
        self,
        workshop: Workshop,
        rows: Indices,
        samples: Sequence[Sample],
        recall: Callable[[Node], NDArray[Any] | None],
    ) -> None:
        self.rows = rows
        self.samples = samples
        reader, sizes = Reader(), {node.size for node in workshop.stages}
        self.pictures = [Picture(sample, sizes, reader) for sample in samples]
        self._workshop = workshop
        self._recall = recall
        self._values: dict[Node, NDArray[Any]] = {}

    def __getitem__(self, node: Node) -> NDArray[Any]:
        if node not in self._values:
            cache, fingerprint = self._workshop.cache, self._workshop.fingerprints.get(node)
            stage = self._workshop.stages.get(node)
            if (held := self._recall(node)) is not None:
                self._values[node] = held
            elif node.spec and (look_up := DescriptorOffers.of(stage).look_up):
                found = np.asarray(look_up(self.samples, self.digests()))
                self._values[node] = checks.numbers(node.spec, found, self.samples, len(self.rows))
            elif cache and fingerprint:
                self._values[node] = self._through_cache(node, cache, fingerprint)
            else:
                self._values[node] = self._compute(node, range(len(self.rows)))
        return self._values[node]

    def digests(self) -> list[bytes]:
        return [picture.digest() for picture in self.pictures]

    def vectors(self, node: Node) -> NDArray[np.float32]:
        """A node's output, which must be one vector for each sample."""
        output = self[node]
        if node.spec:
            checks.require_vectors(node.spec, output)
        return output

    def compute_side_by_side(self, nodes: Sequence[Node]) -> None:
        """For a lone picture, which would otherwise leave all cores but one idle."""
        if len(self.rows) == 1 and not self._workshop.cache:
            self[Node(None, nodes[0].size)]
            side_by_side(self.__getitem__, nodes)

    def _through_cache(self, node: Node, cache: Cache, fingerprint: bytes) -> NDArray[Any]:
        keys = [hashlib.sha256(fingerprint + digest).digest() for digest in self.digests()]
        found = {key: np.frombuffer(value, np.float32) for key, value in cache.get(keys).items()}
        if missing := [index for index, key in enumerate(keys) if key not in found]:
            computed = self._compute(node, missing)
            if computed.ndim > 2:  # A grid is quicker to compute again than to read back.
                self._workshop.fingerprints[node] = None
                return computed
            fresh = dict(zip((keys[index] for index in missing), computed, strict=True))
            cache.put({key: vector.tobytes() for key, vector in fresh.items()})
            if len(missing) == len(keys):
                return computed
            found |= fresh
        return np.stack([found[key] for key in keys])

    def _compute(self, node: Node, indices: Sequence[int]) -> NDArray[Any]:
        if node.spec is None:
            return np.stack([picture.resized(node.size) for picture in self.pictures])
        inputs = self[node.source]
        if len(indices) < len(inputs):
            inputs = inputs[list(indices)]
        samples = [self.samples[index] for index in indices]
        output = checks.transform(node.spec, self._workshop.stages[node], inputs, samples)
        usual = self._workshop.shapes.setdefault(node, output.shape[1:])
        if node.is_fixed and output.shape[1:] != usual:
            raise checks.blame(node.spec, f"the shape {output.shape[1:]} after {usual}", samples[0])
        return output
