"""One data set's trials, on which any number of recipes are run."""

import filecmp
import platform
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from reid_core.components.hooks import Kind
from reid_core.contracts import Floats, Labels, Scores
from reid_core.data.dataset import Indices, Sample, Trial
from reid_core.data.pooling import pool_queries
from reid_core.data.trials import make_trials
from reid_core.engine.extractor import Extractor
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.evaluation.judge import Judge
from reid_core.models.budget import check_budget
from reid_core.models.pipeline import Fitted, Pipeline, hold_shared
from reid_core.recipes.plan import Planner, Spec
from reid_core.results import Result
from reid_core.sources.opening import Data, open_data
from reid_core.sources.screening import screen
from reid_core.toolkit.parallel import parallel_map
from reid_core.toolkit.progress import task

MAX_TRIALS = 1_000
# Up to this many images a trial is too small to keep all cores busy, so trials run side by side.
_SMALL_TRIAL = 3_000


@dataclass(frozen=True)
class Outcome:
    """One recipe on one trial."""

    scores: list[Scores]
    choices: list[dict[str, Any]]
    width: int
    embeddings: tuple[Floats, Floats] | None
    """The queries' and the gallery's, for the first trial alone."""


@dataclass(frozen=True)
class _Round:
    """All that a trial needs besides the features, so that another machine can run it."""

    number: int
    trial: Trial
    pools: list[Indices] | None
    query_labels: Labels
    gallery_labels: Labels

    @property
    def asked(self) -> Indices:
        return np.concatenate(self.pools) if self.pools else self.trial.query

    @property
    def tested(self) -> Indices:
        return np.union1d(self.asked, self.trial.gallery)


class Experiment:
    def __init__(
        self,
        data: Data,
        planner: Planner,
        resources: Resources,
        *,
        evaluator: str | None,
        multi_query: bool,
        trials: int | None,
        seed: int,
        skip_unreadable: bool,
    ) -> None:
        if seed < 0 or not (trials is None or 1 <= trials <= MAX_TRIALS):
            raise InputError(f"The seed must be 0 or more, and trials from 1 to {MAX_TRIALS:,}.")
        self.planner, self.resources, self.seed = planner, resources, seed
        name, dataset = open_data(data, planner)
        self.evaluator = planner.component(evaluator or dataset.evaluator, Kind.EVALUATOR)
        planner.check_overrides()
        with resources.claimed():
            screening = screen(dataset.samples, skip_unreadable)
            splits, protocol, notes = make_trials(dataset, trials, seed, screening.unusable)
            self.samples, self.notes = dataset.samples, screening.notes + notes
            pools: Sequence[list[Indices] | None] = [None] * len(splits)
            if multi_query:
                self.samples, splits, found = pool_queries(dataset, splits)
                views = screen(
                    self.samples,
                    skip_unreadable,
                    np.arange(len(dataset.samples), len(self.samples)),
                )
                pools = [[views.usable(pool) for pool in trial] for trial in found]
                self.notes += views.notes
                protocol += "; multi-query"
        self.labels = labels = Labels.of(_with_copies_merged(self.samples))
        self.rounds = [
            _Round(number, trial, pooled, labels[trial.query], labels[trial.gallery])
            for number, (trial, pooled) in enumerate(zip(splits, pools, strict=True))
        ]
        self.setup = {
            "dataset": name,
            "synthetic": dataset.synthetic,
            "protocol": protocol,
            "unreadable": len(screening.unreadable),
        }

    @contextmanager
    def extractor(
        self, methods: Sequence[Pipeline | Fitted], rerankers: Sequence[Spec | None]
    ) -> Iterator[Extractor]:
        """An extractor that already holds the features which methods or trials share."""
        pipelines = [m.pipeline if isinstance(m, Fitted) else m for m in methods]
        fits = not isinstance(methods[0], Fitted)
        stages = {node: stage for pipeline in pipelines for node, stage in pipeline.fixed.items()}
        specs = [*(spec for pipeline in pipelines for spec in pipeline.specs), self.evaluator]
        trains = [r.trial.train if fits else r.trial.train[:0] for r in self.rounds]
        tests = [r.tested for r in self.rounds]
        with self.resources.extractor(
            self.samples, stages, [*specs, *filter(None, rerankers)]
        ) as extractor:
            for pipeline in pipelines if fits else ():
                check_budget(
                    pipeline, extractor, trains[0], tests[0], len(trains) * len(methods) > 1
                )
            hold_shared(pipelines, extractor, trains, tests)
            yield extractor

    def run(
        self, method: Pipeline | Fitted, reranker: Spec | None, extractor: Extractor
    ) -> tuple[Result, list[Outcome]]:
        """Fit a pipeline on each trial and score it, or only score one that is already fitted."""
        started = time.perf_counter()
        pipeline = method.pipeline if isinstance(method, Fitted) else method
        judge, first = Judge(self.evaluator, reranker, self.seed), self.rounds[0]
        if extractor.cluster and len(self.rounds) > 1:
            played = extractor.cluster.map(
                partial(_play, method, judge, extractor.portable()), self.rounds
            )
        else:
            small = (
                len(first.trial.train) + len(first.tested) <= _SMALL_TRIAL and not pipeline.learners
            )
            played = (parallel_map if small else map)(
                partial(_play, method, judge, extractor), self.rounds
            )
        outcomes = []
        with task("Trials", len(self.rounds)) as advance:
            for outcome in played:
                outcomes.append(outcome)
                advance(1)

        versions = {"python": platform.python_version()}
        versions |= {library: version(library) for library in ("reid-core", "numpy", "pillow")}
        entries = [*self.planner.used, *(spec.entry for spec in pipeline.specs)]
        versions |= {entry.distribution: entry.version for entry in entries}
        result = judge.result(
            [outcome.scores for outcome in outcomes],
            self.notes,
            **self.setup,
            recipe=pipeline.recipe,
            choices=[outcome.choices for outcome in outcomes],
            width=max(outcome.width for outcome in outcomes),
            versions=versions,
        )
        return replace(result, seconds=time.perf_counter() - started), outcomes


def _play(method: Pipeline | Fitted, judge: Judge, extractor: Extractor, turn: _Round) -> Outcome:
    trial = turn.trial
    fitted = (
        method if isinstance(method, Fitted) else method.fit(extractor, trial.train, judge.seed)
    )
    if turn.pools:
        query = fitted.embed(extractor, turn.asked, np.array(list(map(len, turn.pools))))
        gallery = fitted.embed(extractor, trial.gallery)
    else:
        tested = turn.tested
        both = fitted.embed(extractor, tested)
        query, gallery = (both[tested.searchsorted(rows)] for rows in (trial.query, trial.gallery))
    scores = judge.score(turn.number, query, gallery, turn.query_labels, turn.gallery_labels)
    return Outcome(
        scores, fitted.choices, query.shape[1], None if turn.number else (query, gallery)
    )


def _with_copies_merged(samples: Sequence[Sample]) -> list[Sample]:
    """Give a query and its copy in the gallery one path, so that it cannot match itself."""
    queries = {
        (Path(s.path).name, s.identity): s.path
        for s in samples
        if s.split == "query" and not s.pixels
    }

    def merged(sample: Sample) -> Sample:
        if sample.split != "gallery" or sample.pixels:
            return sample
        twin = queries.get((Path(sample.path).name, sample.identity))
        is_copy = twin and filecmp.cmp(twin, sample.path, shallow=False)
        return replace(sample, path=twin) if twin and is_copy else sample

    return [merged(sample) for sample in samples]
