"""`evaluate`: fit a recipe on each trial's training images, and score it on the rest."""

import filecmp
import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import numpy as np

from reid_core.api.judge import Judge
from reid_core.api.resources import resources
from reid_core.api.results import Result
from reid_core.api.sources import Data, open_data
from reid_core.components.hooks import Kind
from reid_core.contracts import Labels, Scores
from reid_core.data.dataset import Sample
from reid_core.data.trials import make_trials
from reid_core.errors import InputError
from reid_core.pipeline.extractor import Extractor
from reid_core.pipeline.model import Pipeline
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe, choose_recipe
from reid_core.toolkit.parallel import parallel_map
from reid_core.toolkit.progress import task

MAX_TRIALS = 1_000
# Up to this many images a trial is too small to keep all cores busy, so trials run side by side.
_SMALL_TRIAL = 3_000


def evaluate(
    data: Data,
    features: str | Sequence[str] = (),
    metric: str | None = None,
    *,
    recipe: str | PathLike[str] | Recipe | None = None,
    overrides: Sequence[str] = (),
    evaluator: str | None = None,
    rerank: bool = False,
    reranker: str | None = None,
    trials: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = False,
) -> Result:
    """Score a method on a data set.

    Args:
        data: "demo", a manifest, a folder, "NAME:PATH" or a `Dataset`.
        features: Expressions, each with a metric of its own. They replace the recipe's.
        metric: An expression. It replaces the recipe's.
        recipe: A built-in recipe's name, or a TOML file.
        overrides: Such as "gog.space=lab", which applies to every stage of that name.
        evaluator: An expression. It replaces the data set's own.
        rerank: Re-rank too, with the recipe's re-ranker.
        reranker: An expression. It implies `rerank`.
        trials: How many random trials to draw, or how many of the data's fixed ones to use.
        seed: Decides every random choice.
        jobs: How many cores to use; all of them by default.
        cache: Read and write the on-disk feature cache.
        progress: Show progress bars on standard error.
    """
    if seed < 0 or not (trials is None or 1 <= trials <= MAX_TRIALS):
        raise InputError(f"The seed must be 0 or more, and trials from 1 to {MAX_TRIALS:,}.")
    chosen = choose_recipe(recipe, features, metric, reranker)
    planner = Planner(overrides)
    branches = [planner.branch(expression) for expression in chosen.features]
    pipeline = Pipeline(branches, planner.component(chosen.metric, Kind.METRIC))
    reranking = planner.component(chosen.reranker, Kind.RERANKER) if rerank or reranker else None
    name, dataset = open_data(data, planner)
    judge = Judge(
        planner.component(evaluator or dataset.evaluator, Kind.EVALUATOR), reranking, seed
    )
    planner.check_overrides()
    splits, protocol, notes = make_trials(dataset, trials, seed)
    labels = Labels.of(_with_copies_merged(dataset.samples))

    def run_trial(number: int) -> list[Scores]:
        trial, tested = splits[number], tests[number]
        model = pipeline.fit(extractor, trial.train, seed)
        embeddings = model.embed(extractor, tested)
        query, gallery = (embeddings[tested.searchsorted(r)] for r in (trial.query, trial.gallery))
        del model, embeddings
        return judge.score(number, query, gallery, labels[trial.query], labels[trial.gallery])

    with resources(jobs, cache, progress) as store:
        extractor = Extractor(dataset.samples, pipeline.nodes.values(), store)
        tests = [np.union1d(trial.query, trial.gallery) for trial in splits]
        pipeline.prepare(extractor, [trial.train for trial in splits], tests)
        small = len(splits[0].train) + len(tests[0]) <= _SMALL_TRIAL and not pipeline.learners
        outcomes = []
        with task("Trials", len(splits)) as advance:
            for outcome in (parallel_map if small else map)(run_trial, range(len(splits))):
                outcomes.append(outcome)
                advance(1)

    versions = {"python": platform.python_version()}
    versions |= {library: version(library) for library in ("reid-core", "numpy", "pillow")}
    versions |= {entry.distribution: entry.version for entry in planner.used}
    return judge.result(
        outcomes,
        notes,
        dataset=name,
        synthetic=dataset.synthetic,
        protocol=protocol,
        recipe={"features": [b.text for b in branches], "metric": pipeline.metric.text},
        versions=versions,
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
