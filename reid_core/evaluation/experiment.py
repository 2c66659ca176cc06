"""One data set's trials, on which any number of recipes are run."""

import platform
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from reid_core.components.hooks import Kind
from reid_core.contracts import Floats, Scores
from reid_core.data.dataset import Indices, Sample
from reid_core.data.travel import Travel
from reid_core.engine.extractor import Extractor
from reid_core.engine.resources import Resources
from reid_core.evaluation.judge import Judge, Side, scores_links
from reid_core.evaluation.rounds import Round, Rules, Schedule, draw_up
from reid_core.models.model import Model
from reid_core.models.pipeline import Fitted, Pipeline, hold_shared
from reid_core.models.self_labelling import learn_travel, self_label, with_samples
from reid_core.recipes.plan import Planner, Spec
from reid_core.recipes.recipe import Recipe
from reid_core.results import Result
from reid_core.sources.census import Census, announce
from reid_core.sources.opening import Data, open_data
from reid_core.toolkit.parallel import parallel_map
from reid_core.toolkit.progress import task

# Up to this many images a trial is too small to keep all cores busy, so trials run side by side.
_SMALL_TRIAL = 3_000
_SEEN_BEFORE = "The scores are too high if the model was fitted on any of the test people."


@dataclass(frozen=True)
class Contender:
    """What is scored: a pipeline to fit on each trial, or one that is already fitted."""

    method: Pipeline | Fitted
    reranker: Spec | None
    linker: str
    travel: Travel | None = None

    @classmethod
    def of(cls, recipe: Recipe, planner: Planner, rerank: bool, model: Model | None = None) -> Self:
        reranker = planner.component(recipe.reranker, Kind.RERANKER) if rerank else None
        if model is None:
            return cls(Pipeline.of(recipe, planner), reranker, recipe.linker)
        return cls(model.fitted, reranker, recipe.linker, model.travel)

    @property
    def pipeline(self) -> Pipeline:
        return self.method.pipeline if isinstance(self.method, Fitted) else self.method

    @property
    def is_fitted(self) -> bool:
        return isinstance(self.method, Fitted)


@dataclass(frozen=True)
class Outcome:
    """One recipe on one trial."""

    scores: list[Scores]
    choices: list[dict[str, Any]]
    width: int
    embeddings: tuple[Floats, Floats] | None = None
    """The queries' and the gallery's, for the first trial alone."""


@dataclass(frozen=True)
class Run:
    """One recipe on every trial."""

    outcomes: list[Outcome]
    seconds: float


@dataclass(frozen=True)
class Source:
    """Another data set, to train on."""

    name: str
    samples: Sequence[Sample]


class Experiment:
    def __init__(
        self,
        data: Data,
        planner: Planner,
        resources: Resources,
        rules: Rules,
        contenders: Sequence[Contender],
        source: Source | None = None,
    ) -> None:
        self.planner, self.resources, self.rules, self.source = planner, resources, rules, source
        self.reader, self.dataset = open_data(data, planner)
        evaluator = rules.evaluator or self.dataset.evaluator
        self.evaluator = planner.component(evaluator, Kind.EVALUATOR)
        links = rules.hides_labels or scores_links(self.evaluator)
        self.linkers = {
            c.linker: planner.component(c.linker, Kind.LINKER) for c in contenders if links
        }

    @cached_property
    def schedule(self) -> Schedule:
        announce(self.dataset)
        with self.resources.claimed():
            return draw_up(self.dataset, self.rules, self.source.samples if self.source else ())

    def specs(self, contender: Contender) -> list[Spec]:
        """Every component that takes part."""
        others = self.evaluator, contender.reranker, self.linkers.get(contender.linker)
        return [*contender.pipeline.specs, *filter(None, others)]

    @contextmanager
    def extractor(self, contenders: Sequence[Contender]) -> Iterator[Extractor]:
        """An extractor that already holds the features which contenders or trials share."""
        pipelines, fits = [each.pipeline for each in contenders], not contenders[0].is_fitted
        stages = {node: stage for pipeline in pipelines for node, stage in pipeline.fixed.items()}
        specs = [spec for each in contenders for spec in self.specs(each)]
        trains = [r.trial.train if fits else r.trial.train[:0] for r in self.schedule.rounds]
        tests = [r.tested for r in self.schedule.rounds]
        with self.resources.extractor(self.schedule.samples, stages, specs) as extractor:
            for pipeline in pipelines if fits else ():
                holds_all = len(trains) * len(pipelines) > 1
                pipeline.check_budget(extractor, trains[0], tests[0], holds_all)
            hold_shared(pipelines, extractor, trains, tests)
            yield extractor

    def run(self, contender: Contender, extractor: Extractor) -> Run:
        started, judge, outcomes = time.perf_counter(), self._judge(contender), []
        if self.source and not self.rules.adapt:  # Every trial would make the same fit.
            fitted, _ = _fit(contender, judge, extractor, self.schedule.rounds[0])
            contender = replace(contender, method=fitted)
        with task("Trials", len(self.schedule.rounds)) as advance:
            for outcome in self._play_all(contender, judge, extractor):
                outcomes.append(outcome)
                advance(1)
        return Run(outcomes, time.perf_counter() - started)

    def result(self, contender: Contender, run: Run) -> Result:
        protocol = self.schedule.protocol
        result = self._judge(contender).result(
            [outcome.scores for outcome in run.outcomes],
            self.schedule.notes + ([_SEEN_BEFORE] if contender.is_fitted else []),
            dataset=self.reader,
            data=self._census,
            synthetic=self.dataset.synthetic,
            protocol=f"{protocol}; trained on {self.source.name}" if self.source else protocol,
            unreadable=self.schedule.unreadable,
            recipe=contender.pipeline.recipe,
            choices=[outcome.choices for outcome in run.outcomes],
            width=max(outcome.width for outcome in run.outcomes),
            versions=self._versions(contender.pipeline),
        )
        return replace(result, seconds=run.seconds)

    @cached_property
    def _census(self) -> dict[str, Any]:
        return asdict(Census.of(self.dataset))

    def _judge(self, contender: Contender) -> Judge:
        linker = self.linkers.get(contender.linker)
        return Judge(self.evaluator, contender.reranker, self.rules.seed, linker, self.rules.times)

    def _play_all(
        self, contender: Contender, judge: Judge, extractor: Extractor
    ) -> Iterator[Outcome]:
        """On the cluster, side by side on the cores, or one after another."""
        rounds, play = self.schedule.rounds, partial(_play, contender, judge)
        if extractor.cluster and len(rounds) > 1:
            return extractor.cluster.map(partial(play, extractor.portable()), rounds)
        is_small = len(rounds[0].trial.train) + len(rounds[0].tested) <= _SMALL_TRIAL
        side_by_side = is_small and not contender.pipeline.learners
        return (parallel_map if side_by_side else map)(partial(play, extractor), rounds)

    def _versions(self, pipeline: Pipeline) -> dict[str, str]:
        entries = [*self.planner.used, *(spec.entry for spec in pipeline.specs)]
        return {
            "python": platform.python_version(),
            **{library: version(library) for library in ("reid-core", "numpy", "pillow")},
            **{entry.distribution: entry.version for entry in entries},
        }


def _fit(
    contender: Contender, judge: Judge, extractor: Extractor, turn: Round
) -> tuple[Fitted, Travel | None]:
    method, rows = contender.method, turn.trial.train
    if isinstance(method, Fitted):
        return method, contender.travel
    if turn.digests and judge.linker:
        unnamed = np.isin(rows, list(turn.digests))
        samples, borrowed = [judge.hide(sample) for sample in extractor.samples], rows[~unnamed]
        for row in borrowed.tolist():
            samples[row] = extractor.samples[row]
        hidden = with_samples(extractor, samples)
        extractor, linked = self_label(method, judge.linker, hidden, rows[unnamed], turn.digests)
        rows = np.r_[linked, borrowed]
    travel = learn_travel([extractor.samples[row] for row in rows]) if judge.times else None
    return method.fit(extractor, rows, judge.seed), travel


def _play(contender: Contender, judge: Judge, extractor: Extractor, turn: Round) -> Outcome:
    trial, (fitted, travel) = turn.trial, _fit(contender, judge, extractor, turn)

    def embed(rows: Indices, pools: list[Indices]) -> Floats:
        sizes = np.array(list(map(len, pools))) if pools else None
        return fitted.embed(extractor, np.concatenate(pools or [rows]), sizes)

    if turn.query_pools:
        query = embed(trial.query, turn.query_pools)
        gallery = embed(trial.gallery, turn.gallery_pools)
    else:
        tested = turn.tested
        both = fitted.embed(extractor, tested)
        query, gallery = (both[tested.searchsorted(rows)] for rows in (trial.query, trial.gallery))
    scores = judge.score(
        turn.number,
        Side(query, turn.query_labels, [extractor.samples[row] for row in trial.query]),
        Side(gallery, turn.gallery_labels, [extractor.samples[row] for row in trial.gallery]),
        travel,
    )
    return Outcome(
        scores, fitted.choices, query.shape[1], None if turn.number else (query, gallery)
    )
