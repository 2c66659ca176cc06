"""Cut a run's samples into batches, and work through them on all cores or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.cache import Cache
from reid_core.components.capabilities import StageOffers
from reid_core.components.hooks import Kind
from reid_core.data.dataset import Indices, Sample
from reid_core.data.pictures import Reader, UnreadableError
from reid_core.engine.batch import Batch, Stages, Workshop
from reid_core.engine.cluster import Cluster
from reid_core.engine.graph import Node
from reid_core.sources.screening import inspect
from reid_core.toolkit.arrays import gather_each, release
from reid_core.toolkit.parallel import jobs, parallel_map
from reid_core.toolkit.progress import task

BATCH, SMALL_BATCH = 128, 16
"""A small batch's arrays reuse freed memory, where larger ones fault in fresh pages."""

Parcel = tuple[Indices, list[Sample], dict[Node, NDArray[Any]]]
"""A batch for another machine: its rows, samples that need no files, and what is already known."""


class Extractor:
    """One run's samples, with the stages whose output does not depend on training data."""

    def __init__(
        self,
        samples: Sequence[Sample],
        stages: Stages,
        cache: Cache | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.samples = samples
        self.cluster = cluster
        for stage in stages.values():
            StageOffers.of(stage).fetch_weights()
        cacheable = [n for n in stages if n.is_fixed and n.kind is not Kind.PREPROCESSOR]
        fingerprints = {node: node.fingerprint() for node in cacheable if cache}
        self.workshop = Workshop(stages, cache, fingerprints)
        self._held: dict[Node, NDArray[Any]] = {}
        self._held_at = np.full(len(samples), -1)

    def hold(self, nodes: Sequence[Node], rows: Indices) -> None:
        """Compute fixed nodes now, in one pass, and keep them for the rest of the run."""
        pictures = dict.fromkeys(node for node in nodes if not node.spec)  # For their sizes.
        batches = self.map(lambda batch: [batch[n] for n in nodes], rows, "Extracting", pictures)
        self._held = dict(zip(nodes, gather_each(batches, len(rows)), strict=True))
        self._held_at[rows] = np.arange(len(rows))

    def portable(self) -> Extractor:
        """A copy for another machine, where only what is held can be used."""
        copy = Extractor([replace(s, pixels=None) for s in self.samples], {})
        copy.workshop = Workshop(self.workshop.stages)
        copy._held, copy._held_at = self._held, self._held_at
        return copy

    def map[T](
        self,
        function: Callable[[Batch], T],
        rows: Indices,
        description: str,
        fitted: Stages | None = None,
        starts: Indices | None = None,
    ) -> Iterator[T]:
        """Apply a function to batches of these rows, and yield its results in order.

        If `starts` is given, a batch begins only at one of those positions.
        """
        stages = {**self.workshop.stages, **(fitted or {})}
        workshop = replace(self.workshop, stages=stages)
        workers = self.cluster.threads() if self.cluster else jobs()
        # Each worker gets several batches, so that little is left to do alone after the last.
        share = -(-len(rows) // workers)
        cuts = np.arange(0, len(rows), min(BATCH, share, max(SMALL_BATCH, share // 8)))
        if starts is not None:
            cuts = np.unique(starts[starts.searchsorted(cuts, "right") - 1])
        pieces = [rows[start:stop] for start, stop in pairwise([0, *cuts[1:].tolist(), len(rows)])]

        def here(piece: Indices) -> T:
            samples = [self.samples[row] for row in piece]
            return function(Batch(workshop, piece, samples, partial(self._recall, piece)))

        if self.cluster:
            there = partial(_unpack, function, Workshop(stages))
            results = self.cluster.map(there, map(self._pack, pieces))
        else:
            results = parallel_map(here, pieces)
        try:
            with task(description, len(rows)) as advance:
                for piece, result in zip(pieces, results, strict=True):
                    advance(len(piece))
                    yield result
        except UnreadableError:
            # Name all the bad files at once, so that the user mends them in one go.
            if (found := inspect(self.samples, thorough=True)).unreadable:
                raise found.refusal() from None
            raise

    def _recall(self, rows: Indices, node: Node) -> NDArray[Any] | None:
        if node not in self._held or (places := self._held_at[rows]).min() < 0:
            return None
        values = self._held[node][places]
        release(self._held[node])
        return values

    def _pack(self, rows: Indices) -> Parcel:
        reader, samples = Reader(), [self.samples[row] for row in rows]
        loaded = [replace(s, pixels=partial(_same, reader.content(s))) for s in samples]
        known = {node: self._recall(rows, node) for node in self._held}
        return rows, loaded, {node: values for node, values in known.items() if values is not None}


def _same[T](value: T) -> T:
    return value


def _unpack[T](function: Callable[[Batch], T], workshop: Workshop, parcel: Parcel) -> T:
    rows, samples, known = parcel
    return function(Batch(workshop, rows, samples, known.get))
