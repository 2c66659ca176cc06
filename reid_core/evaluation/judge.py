"""From a trial's embeddings to scores, the same way for our embeddings and for anyone's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reid_core.contracts import Distances, Evaluator, Floats, Labels, LinkEvaluator, Scores
from reid_core.data.cameras import viewpoints_of_both
from reid_core.data.dataset import Sample
from reid_core.data.tracks import Visits, first_rows
from reid_core.data.travel import LOWEST_RATIO, RANKING_WEIGHT, Travel
from reid_core.errors import InputError, PluginError
from reid_core.models.sightings import Footage
from reid_core.models.sketch import shortened
from reid_core.recipes.plan import Spec
from reid_core.results import Result
from reid_core.toolkit.distances import squared_distances
from reid_core.toolkit.progress import task

_NO_TRAVEL = "Times change nothing: nobody in training was seen twice with a camera and a time."


@dataclass(frozen=True)
class Side:
    """A trial's queries, or its gallery."""

    embeddings: Floats
    labels: Labels
    samples: Sequence[Sample]


@dataclass(frozen=True)
class Judge:
    evaluator: Spec
    reranker: Spec | None
    seed: int
    linker: Spec | None = None
    times: bool = False

    def __post_init__(self) -> None:
        if self.reranker and scores_links(self.evaluator):
            raise InputError(f"{self.evaluator.entry.name} ranks nothing, so leave out --rerank.")

    def hide(self, sample: Sample) -> Sample:
        """As a linker may see it."""
        return replace(sample, identity=None, time=sample.time if self.times else None)

    def score(
        self, trial: int, query: Side, gallery: Side, travel: Travel | None = None
    ) -> list[Scores]:
        """One trial's plain scores, and then those after re-ranking and after times, if asked."""
        if self.linker and scores_links(self.evaluator):
            stages = [replace(self, times=False), self] if self.times else [self]
            return [stage._links(self.linker, query, gallery, travel) for stage in stages]

        def evaluate(distances: Distances) -> Scores:
            rng = np.random.default_rng([self.seed, trial, 1])
            with task("Scoring"):
                return self.evaluator.build().evaluate(distances, query.labels, gallery.labels, rng)

        distances = squared_distances(query.embeddings, gallery.embeddings)
        outcomes = [evaluate(distances)]
        if self.reranker:
            with task("Re-ranking"):
                reranked = self.reranker.build().rerank(query.embeddings, gallery.embeddings)
            outcomes.append(evaluate(distances := _checked(self.reranker, reranked)))
        if self.times and travel:
            outcomes.append(evaluate(_with_travel(distances, travel, query, gallery)))
        elif self.times:
            outcomes.append(replace(outcomes[-1], notes=(*outcomes[-1].notes, _NO_TRAVEL)))
        return outcomes

    def result(self, trials: Sequence[list[Scores]], notes: list[str], **setup: Any) -> Result:
        result, *later = (Result.of(outcomes) for outcomes in zip(*trials, strict=True))
        setup |= {"evaluator": self.evaluator.text, "seed": self.seed}
        if self.reranker:
            result, setup["reranker"] = replace(later[0], before_rerank=result), self.reranker.text
        if self.times:
            result = replace(later[-1], before_rerank=result.before_rerank, before_times=result)
        if self.linker:
            setup["linker"] = self.linker.text
        return replace(result, notes=notes + result.notes, setup=setup)

    def _links(self, linker: Spec, query: Side, gallery: Side, travel: Travel | None) -> Scores:
        """Link all the pictures of the people who are asked for. Distractors have no identity."""
        samples, both = [*query.samples, *gallery.samples], (query, gallery)
        embeddings = np.concatenate([side.embeddings for side in both])
        truth = np.concatenate([side.labels.identities for side in both])
        asked_for = np.intersect1d(query.labels.identities, gallery.labels.identities)
        rows = first_rows(np.concatenate([side.labels.images for side in both]))
        rows = rows[np.isin(truth[rows], asked_for)]
        rows = rows[np.lexsort(embeddings[rows, :4].T)]  # So that the rows' order changes nothing.
        if not len(rows):
            raise InputError("There is nothing to link: no query's identity is in the gallery.")
        footage = Footage([self.hide(samples[row]) for row in rows.tolist()])
        vectors = shortened(embeddings[rows[footage.chosen]])
        found = footage.link(linker, vectors, travel if self.times else None).people
        owners, crops = truth[rows[first_rows(footage.tracks)]], np.bincount(footage.tracks)
        return self.evaluator.build().score(found, owners, crops)


def scores_links(evaluator: Spec) -> bool:
    kind = evaluator.entry.load()
    return issubclass(kind, LinkEvaluator) and not issubclass(kind, Evaluator)


def _with_travel(distances: Distances, travel: Travel, query: Side, gallery: Side) -> Distances:
    """Bring nearer the gallery images whose camera and time fit the query's.

    Only a match in another camera is ever scored, so the query's own gets the lowest evidence.
    """
    ours, theirs = Visits.of(query.samples), Visits.of(gallery.samples)
    rows, columns = np.arange(len(ours))[:, None], np.arange(len(theirs))
    own, others = viewpoints_of_both(query.labels.cameras, gallery.labels.cameras)

    def block(run: slice) -> Floats:
        evidence = travel.evidence(ours, rows[run], theirs, columns)
        evidence[own[run, None] == others] = np.log(LOWEST_RATIO)
        plain = distances(run)
        weights = np.float32(RANKING_WEIGHT) * plain.std(axis=1, keepdims=True)
        return plain - weights * evidence

    return block


def _checked(reranker: Spec, distances: Distances) -> Distances:
    def block(rows: slice) -> Floats:
        if not np.isfinite(values := distances(rows)).all():
            raise PluginError(f"The re-ranker {reranker.entry.name} returned NaN or infinity.")
        return values

    return block
