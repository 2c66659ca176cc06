"""What a stage's `fit` is given. It implements `contracts.Training`."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from reid_core.components.capabilities import StageOffers
from reid_core.contracts import Labels
from reid_core.data.dataset import Indices
from reid_core.engine.batch import Stages
from reid_core.engine.extractor import Extractor
from reid_core.engine.graph import Node
from reid_core.models.state import Packer, learned


@dataclass
class StageTraining:
    labels: Labels
    seed: int
    _node: Node
    _extractor: Extractor
    _rows: Indices
    _stages: Stages
    _shared: dict[Hashable, Any]

    def map[T](
        self, function: Callable[[NDArray[Any]], T], rows: Indices | None = None
    ) -> Iterator[T]:
        source = self._node.source  # A worker is sent the function, which must not hold the run.
        return self._extractor.map(
            lambda batch: function(batch[source]),
            self._rows if rows is None else self._rows[rows],
            "Reading training images",
            self._stages,
        )

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        key = self._node.source, self._rows.tobytes(), key
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def recall(self) -> bytes | None:
        cache, key = self._extractor.workshop.cache, self._key
        return cache.get([key]).get(key) if cache and key else None

    def remember(self, value: bytes) -> None:
        if (cache := self._extractor.workshop.cache) and self._key:
            cache.put({self._key: value})

    def fitted_fingerprint(self) -> bytes | None:
        """Identifies the stage as it now is, so that its output can be cached."""
        if not (self._key and (settings := self._node.fingerprint())):
            return None
        # Training need not repeat exactly, on a GPU above all, so what was learned counts too.
        packer, chain = Packer(), [node for node in self._node.chain() if not node.is_fixed]
        try:
            described = packer.pack([learned(self._stages[node]) for node in chain])
        except TypeError:  # It keeps more than arrays and JSON, so there is no telling.
            return None
        return packer.digest(self._key + settings + json.dumps(described).encode())

    @cached_property
    def _key(self) -> bytes | None:
        """A digest of everything that the fit depends on."""
        spec = self._node.specs[-1]
        unread = dict.fromkeys(StageOffers.of(self._stages[self._node]).unread_by_fit)
        node = replace(self._node, spec=replace(spec, settings={**spec.settings, **unread}))
        fingerprint = self._extractor.workshop.cache and node.fingerprint()
        if not fingerprint:
            return None
        purpose = fingerprint + repr(self.seed).encode()
        return training_digest(purpose, self._extractor, self._rows, self.labels)


def training_digest(purpose: bytes, extractor: Extractor, rows: Indices, labels: Labels) -> bytes:
    """A cache key for something that is learned from these pictures, under these labels."""
    digest = hashlib.sha256(purpose)
    for values in vars(labels).values():
        digest.update(values.tobytes())
    for pictures in extractor.map(lambda batch: batch.digests(), rows, "Hashing"):
        digest.update(b"".join(pictures))
    return digest.digest()
