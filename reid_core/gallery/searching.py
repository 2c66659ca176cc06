"""From pictures to queries, and from queries to answers."""

import json
import logging
import threading
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices, Sample
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.gallery import index_file, journeys, vectors
from reid_core.gallery.gallery_file import LABELLED, GalleryFile
from reid_core.gallery.store import Store
from reid_core.gallery.strangers import Strangers
from reid_core.gallery.survey import Sampled, Survey, survey
from reid_core.gallery.thresholds import Claim, Thresholds, Verdict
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
    """The usable ones first."""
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
        key = (origin, sample.identity, sample.track_key) if sample.track else row
        query = queries.setdefault(key, Query(_name(sources[origin][0], sample), [], []))
        if row in screening.empty_boxes:
            query.samples.append(sample)
        else:
            query.samples.insert(len(query.rows), sample)
            query.rows.append(row)
    pools = [q.rows[:: -(-len(q.rows) // MAX_POOL)] for q in queries.values() if q.rows]
    rows, sizes = np.array([row for pool in pools for row in pool]), np.array(list(map(len, pools)))
    pooled = sizes if len(rows) > len(pools) else None
    return list(queries.values()), model.embed_rows(samples, rows, resources, pooled)


def _name(source: str, sample: Sample) -> str:
    camera = f" on camera {sample.camera}" if sample.camera else ""
    return f"{source}, track {sample.track}{camera}" if sample.track else sample.path


class Finder:
    """A gallery's index, and the vectors that are not in it. It never changes once it is made."""

    _index: index_file.Index | None
    _ids: Indices
    _vectors: Floats
    _norms: Floats

    def __init__(
        self, file: GalleryFile, earlier: Finder | None = None, exact: bool = False
    ) -> None:
        """An `earlier` one spares it reading all but what was added since."""
        self._source = file.fact("epoch"), file.fact("index")
        if earlier and earlier._is_part_of(file, self._source):
            self._index, after = earlier._index, earlier._last
            held = [(earlier._ids, earlier._vectors, earlier._norms)]
        else:
            path, indexed = (None, 0) if exact else index_file.current(file)
            self._index = index_file.Index.open(path) if path else None
            after, held = indexed if self._index else 0, []
        ids, new = vectors.of_all(file, after)
        if len(ids) or not held:
            held.append((ids, new, squared_norms(new)))
        joined = map(np.concatenate, zip(*held, strict=True)) if len(held) > 1 else held[0]
        self._ids, self._vectors, self._norms = joined
        self._last: int = file.one("SELECT max(id) FROM images")
        self._mark = _mark(file, self._last)

    def matches(
        self, file: GalleryFile, queries: Floats, top: int, among: Indices | None = None
    ) -> list[list[Match]]:
        """Candidates come from quick, rounded distances, and are ranked by exact ones."""
        if not len(queries):
            return []
        candidates, width = [np.empty((len(queries), 0), np.int64)], queries.shape[1]
        ids, held, norms = self._ids, self._vectors, self._norms
        if among is not None and self._index:
            ids, held = vectors.of_images(file, among, width)
            norms = squared_norms(held)
        elif among is not None:
            rows = ids.searchsorted(among)
            ids, held, norms = ids[rows], held[rows], norms[rows]
        elif self._index:
            candidates.append(self._index.candidates(queries, top))
        if len(ids):
            candidates.append(ids[nearest(queries, held, norms, top)[0]])
        ranked = []
        for query, proposed in zip(queries, np.hstack(candidates), strict=True):
            ids, stored = vectors.of_images(file, proposed, width)
            distances = squared_norms(stored - query)
            best = np.lexsort((ids, distances))[:top]
            pairs = zip(ids[best].tolist(), distances[best].tolist(), strict=True)
            ranked.append([_match(file, *pair) for pair in pairs])
        return ranked

    def _is_part_of(self, file: GalleryFile, source: object) -> bool:
        return (source, _mark(file, self._last)) == (self._source, self._mark)


def _mark(file: GalleryFile, last: int) -> bytes | None:
    """A backup that was restored and added to has the same epoch, but other images."""
    return file.one("SELECT digest FROM images WHERE id = ?", last)


class Searcher:
    """Keeps a `Finder` and the thresholds current, for any number of threads."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._ready: tuple[str, Finder, Thresholds | None] | None = None
        self._strangers: Strangers | None = None
        self._unsaved: tuple[str, bytes] | None = None

    def answer(
        self,
        file: GalleryFile,
        queries: Sequence[Query],
        embedded: Floats,
        top: int,
        rate: float,
        among: Indices | None,
    ) -> list[Answer]:
        finder, judge = self._prepared(file)
        valid = [number for number, query in enumerate(queries) if query.rows]
        travel = self._store.model_in(file).travel
        timed = [n for n in valid if travel and journeys.can_place(file, queries[n].samples[0])]
        count = max(top, journeys.CANDIDATES) if timed else top
        found = dict(zip(valid, finder.matches(file, embedded, count, among), strict=True))
        for number in timed:
            found[number] = journeys.reordered(file, travel, queries[number].samples, found[number])
        claims = {}
        for number, vector in zip(valid, embedded, strict=True):
            for best in found[number][:1]:
                crops = queries[number].samples[: len(queries[number].rows)]
                (match,) = vectors.of_images(file, [best.id], len(vector))[1]
                person = file.one(f"SELECT person {LABELLED} WHERE images.id = ?", best.id)
                claims[number] = Claim(vector, crops, person, best.camera, match)
        verdicts = dict.fromkeys(claims, Verdict(None, "the model is not calibrated"))
        if judge:
            verdicts = dict(zip(claims, judge.judge(list(claims.values()), rate), strict=True))
        unmatched = Verdict(None, "no image is from that camera and time")
        return [
            _answer(query, found[n][:top], verdicts.get(n, unmatched))
            if query.rows
            else _answer(query, [], Verdict(None))
            for n, query in enumerate(queries)
        ]

    def save(self) -> None:
        """Spare the next process the measuring, unless the file is busy or cannot be written."""
        unsaved, self._unsaved = self._unsaved, None
        if unsaved:
            with suppress(OSError, InputError), self._store.writing(patience=0.05) as file:
                if file.fact("stamp") == unsaved[0]:
                    file.note("survey", unsaved[1])

    def _prepared(self, file: GalleryFile) -> tuple[Finder, Thresholds | None]:
        if not file.one("SELECT 1 FROM images"):
            raise InputError(f"{file.path} is empty. Enrol people with `reid gallery add`.")
        stamp, model = file.fact("stamp"), self._store.model_in(file)
        with self._lock:
            if not self._ready or self._ready[0] != stamp:
                finder = Finder(file, self._ready[1] if self._ready else None)
                self._ready = stamp, finder, self._thresholds(file, model)
            return self._ready[1:]

    def _thresholds(self, file: GalleryFile, model: Model) -> Thresholds | None:
        if not model.calibration:
            return None
        if not self._strangers or self._strangers.calibration is not model.calibration:
            self._strangers = Strangers(model.calibration)
        sample, earlier = Sampled.of(file), Survey.stored_in(file)
        if (current := survey(file, model.calibration, sample, earlier)) is not earlier:
            self._unsaved = file.fact("stamp"), current.to_bytes()
        return Thresholds(self._strangers, sample, current)


def _answer(query: Query, matches: list[Match], verdict: Verdict) -> Answer:
    first, threshold = query.samples[0], verdict.threshold
    named = threshold is not None and matches[0].distance < threshold
    return Answer(
        query.name,
        matches[0].identity if named else None,
        matches,
        threshold,
        valid=bool(query.rows),
        images=len(query.rows),
        box=None if first.track else first.box,
        track=first.track,
        reason=verdict.reason,
    )


def _match(file: GalleryFile, image: int, distance: float) -> Match:
    query = f"SELECT people.name, path, camera, box {LABELLED} WHERE images.id = ?"
    identity, path, camera, box = file.run(query, image).fetchone()
    return Match(identity, path, distance, camera, tuple(json.loads(box)) if box else None, image)
