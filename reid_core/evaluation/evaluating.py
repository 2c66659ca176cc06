"""`evaluate` and `compare`: fit recipes on each trial's training images, and score the rest."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from reid_core.components.hooks import Kind
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.evaluation import diagnosis
from reid_core.evaluation.experiment import Experiment, Outcome
from reid_core.models.model import Model, as_model
from reid_core.models.pipeline import Fitted, Pipeline
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe, choose_recipe
from reid_core.reports import pages
from reid_core.results import Comparison, Result, paired_difference
from reid_core.sources.opening import Data

PathName = str | PathLike[str]


def evaluate(
    data: Data,
    features: str | Sequence[str] = (),
    metric: str | None = None,
    *,
    recipe: PathName | Recipe | None = None,
    overrides: Sequence[str] = (),
    model: PathName | Model | None = None,
    evaluator: str | None = None,
    multi_query: bool = False,
    rerank: bool = False,
    reranker: str | None = None,
    trials: int | None = None,
    seed: int = 0,
    report: PathName | None = None,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    progress: bool = False,
) -> Result:
    """Score a method on a data set.

    Args:
        data: "demo", a manifest, a folder, "NAME:PATH" or a `Dataset`.
        features: Expressions, each with a metric of its own. They replace the recipe's.
        metric: An expression. It replaces the recipe's.
        recipe: A built-in recipe's name, or a TOML file. The default is classic.
        overrides: Such as "gog.space=lab", which applies to every stage of that name.
        model: A fitted model, or its file, to score as it is instead of fitting a recipe.
        evaluator: An expression. It replaces the data set's own.
        multi_query: Pool each person's queries from one camera into one.
        rerank: Re-rank too, with the recipe's re-ranker.
        reranker: An expression. It implies `rerank`.
        trials: How many random trials to draw, or how many of the data's fixed ones to use.
        seed: Decides every random choice.
        report: An .html file to write, which shows why matches failed.
        skip_unreadable: Leave out pictures that cannot be decoded, instead of stopping.
        jobs: How many cores to use; all of them by default.
        cache: Read and write the on-disk feature cache.
        cluster: The address of a Dask scheduler, whose workers then do the work.
        progress: Show progress bars on standard error.
    """
    if model is not None and (features or metric or recipe):
        raise InputError("A model is already fitted, so it takes no features, metric or recipe.")
    page = None if report is None else pages.REPORT.check(report)
    chosen, planner = choose_recipe(recipe, features, metric, reranker), Planner(overrides)
    loaded = None if model is None else as_model(model)
    method: Pipeline | Fitted = loaded.fitted if loaded else Pipeline.of(chosen, planner)
    reranking = planner.component(chosen.reranker, Kind.RERANKER) if rerank or reranker else None
    experiment = Experiment(
        data,
        planner,
        Resources(jobs, progress, cache and not loaded, cluster),
        evaluator=evaluator,
        multi_query=multi_query,
        trials=trials,
        seed=seed,
        skip_unreadable=skip_unreadable,
    )
    with experiment.extractor([method], [reranking]) as extractor:
        result, outcomes = experiment.run(method, reranking, extractor)
        if loaded:
            caveat = "The scores are too high if the model was fitted on any of the test people."
            result = replace(result, notes=[*result.notes, caveat])
        if page:
            _write_report(page, experiment, Comparison({"score": result}), [outcomes])
    return result


def compare(
    data: Data,
    recipes: Sequence[PathName | Recipe],
    *,
    overrides: Sequence[str] = (),
    evaluator: str | None = None,
    multi_query: bool = False,
    rerank: bool = False,
    trials: int | None = None,
    seed: int = 0,
    report: PathName | None = None,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    progress: bool = False,
) -> Comparison:
    """Score recipes on the same trials, and set each against the first. See `evaluate`."""
    if isinstance(recipes, str) or len(recipes) < 2:
        raise InputError("Give at least two recipes to compare: -r classic -r mubariz2018.")
    page = None if report is None else pages.REPORT.check(report)
    planner = Planner(overrides)
    chosen = [choose_recipe(recipe, (), None, None) for recipe in recipes]
    pipelines = [Pipeline.of(recipe, planner) for recipe in chosen]
    rerankers = [planner.component(r.reranker, Kind.RERANKER) if rerank else None for r in chosen]
    experiment = Experiment(
        data,
        planner,
        Resources(jobs, progress, cache, cluster),
        evaluator=evaluator,
        multi_query=multi_query,
        trials=trials,
        seed=seed,
        skip_unreadable=skip_unreadable,
    )
    with experiment.extractor(pipelines, rerankers) as extractor:
        runs = [experiment.run(*pair, extractor) for pair in zip(pipelines, rerankers, strict=True)]
        names, outcomes = _names(recipes), [trial_outcomes for _, trial_outcomes in runs]
        people = [turn.query_labels.identities for turn in experiment.rounds]
        first, *others = ([outcome.scores[-1] for outcome in each] for each in outcomes)
        comparison = Comparison(
            {name: result for name, (result, _) in zip(names, runs, strict=True)},
            {
                n: paired_difference(s, first, people)
                for n, s in zip(names[1:], others, strict=True)
            },
        )
        if page:
            _write_report(page, experiment, comparison, outcomes)
    return comparison


def _names(recipes: Sequence[PathName | Recipe]) -> list[str]:
    names = [" | ".join(r.features) if isinstance(r, Recipe) else str(r) for r in recipes]
    return [name if names.index(name) == n else f"{name} ({n + 1})" for n, name in enumerate(names)]


def _write_report(
    page: Path, experiment: Experiment, comparison: Comparison, outcomes: list[list[Outcome]]
) -> None:
    turn, samples = experiment.rounds[0], np.array(experiment.samples, object)
    query = diagnosis.Side(samples[turn.trial.query].tolist(), turn.query_labels)
    gallery = diagnosis.Side(samples[turn.trial.gallery].tolist(), turn.gallery_labels)
    embedded = [each[0].embeddings for each in outcomes if each[0].embeddings]
    pages.write_evaluation(
        page,
        comparison,
        [diagnosis.diagnose(query, gallery, *embeddings) for embeddings in embedded],
        diagnosis.duplicates(experiment.samples),
    )
