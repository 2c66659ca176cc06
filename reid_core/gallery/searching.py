"""From pictures to queries, and from queries to answers."""

import json
import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Sample
from reid_core.engine.resources import Resources
from reid_core.gallery.gallery_file import GalleryFile
from reid_core.gallery.index_file import Index
from reid_core.models.model import Model
from reid_core.results import Answer, Match
from reid_core.sources.screening import screen
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.neighbours import nearest

MAX_POOL = 128
"""A longer track is pooled from this many crops, evenly spaced."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Query:
    name: str
    samples: list[Sample]
    rows: list[int]
    """The usable samples' positions. There are none if every box is empty."""


def embed_queries(
    sources: Sequence[tuple[str, Sequence[Sample]]],
    model: Model,
    resources: Resources,
    skip_unreadable: bool,
) -> tuple[list[Query], Floats]:
    """One query for each track and each other crop, and a vector for each that is valid."""
    samples = [sample for _, members in sources for sample in members]
    origins = [number for number, (_, members) in enumerate(sources) for _ in members]
    screening = screen(samples, skip_unreadable)
    for note in screening.notes:
        log.warning("%s", note)
    queries: dict[Hashable, Query] = {}
    for row, (origin, sample) in enumerate(zip(origins, samples, strict=True)):
        if row in screening.unreadable:
            continue
        key = (origin, sample.camera, sample.identity, sample.track) if sample.track else row
        camera = f" on camera {sample.camera}" if sample.camera else ""
        name = (
            f"{sources[origin][0]}, track {sample.track}{camera}" if sample.track else sample.path
        )
        query = queries.setdefault(key, Query(name, [], []))
        usable = row not in screening.empty_boxes
        query.samples.insert(len(query.rows) if usable else len(query.samples), sample)
        query.rows.extend([row] if usable else [])
    pools = [q.rows[:: -(-len(q.rows) // MAX_POOL)] for q in queries.values() if q.rows]
    rows, sizes = np.array([row for pool in pools for row in pool]), np.array(list(map(len, pools)))
    vectors = model.embed_rows(samples, rows, resources, sizes if len(rows) > len(pools) else None)
    return list(queries.values()), vectors


class Finder:
    """One revision of a gallery, ready to search: its index, and the vectors that are not in it."""

    def __init__(self, file: GalleryFile, model: Model, index: Path | None, indexed: int) -> None:
        self.revision = file.fact("revision")
        self._calibration = model.calibration
        self._strangers = np.frombuffer(file.fact("strangers") or b"", "<f4")
        self._index = Index.open(index) if index else None
        self._ids, self._vectors = file.embeddings(model.width, indexed if self._index else 0)
        self._norms = squared_norms(self._vectors)

    def answer(
        self, file: GalleryFile, queries: Sequence[Query], vectors: Floats, top: int, rate: float
    ) -> list[Answer]:
        thresholds = {
            pooled: self._calibration.threshold(self._strangers, rate, pooled)
            for pooled in (False, True)
            if self._calibration
        }
        found, answers = iter(self.matches(file, vectors, top)), []
        for query in queries:
            matches, first = next(found) if query.rows else [], query.samples[0]
            threshold = thresholds.get(len(query.rows) > 1)
            named = matches and threshold is not None and matches[0].distance < threshold
            answers.append(
                Answer(
                    query.name,
                    matches[0].identity if named else None,
                    matches,
                    threshold,
                    valid=bool(query.rows),
                    images=len(query.rows),
                    box=None if first.track else first.box,
                    track=first.track,
                )
            )
        return answers

    def matches(self, file: GalleryFile, vectors: Floats, top: int) -> list[list[Match]]:
        """Candidates come from quick, rounded distances, and are ranked by exact ones."""
        candidates = [np.empty((len(vectors), 0), np.int64)]
        if len(self._ids) and len(vectors):
            candidates.append(self._ids[nearest(vectors, self._vectors, self._norms, top)[0]])
        if self._index and len(vectors):
            candidates.append(self._index.candidates(vectors, top))
        ranked = []
        for vector, proposed in zip(vectors, np.hstack(candidates), strict=True):
            ids, stored = file.vectors(proposed.tolist(), len(vector))
            distances = squared_norms(stored - vector)
            best = np.lexsort((ids, distances))[:top]
            pairs = zip(ids[best].tolist(), distances[best].tolist(), strict=True)
            ranked.append([_match(file, *pair) for pair in pairs])
        return ranked


def _match(file: GalleryFile, image: int, distance: float) -> Match:
    identity, path, camera, box = file.labels(image)
    return Match(identity, path, distance, camera, tuple(json.loads(box)) if box else None, image)
