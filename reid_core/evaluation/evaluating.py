"""`evaluate` and `compare`: fit recipes on each trial's training images, and score the rest."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from reid_core.components.hooks import Kind
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.evaluation import diagnosis
from reid_core.evaluation.experiment import Contender, Experiment, Outcome
from reid_core.evaluation.rounds import Rules, Schedule
from reid_core.models.model import Model, as_model
from reid_core.models.pipeline import Pipeline
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe, choose_recipe
from reid_core.reports import pages
from reid_core.results import Comparison, Difference, Result, paired_difference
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
    no_labels: bool = False,
    times: bool = False,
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
        recipe: A built-in recipe's name, or a TOML file. The default is classic, but `features`
            with no recipe get plain xqda: name "classic" to keep its metric.
        overrides: Such as "gog.space=lab", which applies to every stage of that name.
        model: A fitted model, or its file, to score as it is instead of fitting a recipe.
        evaluator: An expression. It replaces the data set's own.
        no_labels: Hide the training identities, and make them by linking.
        times: Use the crops' times, in linking and in ranking.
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
    if model is not None and (features or metric or recipe or no_labels):
        raise InputError(
            "A model is already fitted, so it takes no features, metric, recipe or --no-labels."
        )
    planner, chosen = Planner(overrides), choose_recipe(recipe, features, metric, reranker)
    contender = _contender(chosen, planner, rerank or bool(reranker), model)
    rules = Rules(evaluator, multi_query, trials, seed, skip_unreadable, no_labels, times)
    resources = Resources(jobs, progress, cache and model is None, cluster)
    return _contest(data, {"score": contender}, planner, rules, resources, report).results["score"]


def compare(
    data: Data,
    recipes: Sequence[PathName | Recipe],
    *,
    overrides: Sequence[str] = (),
    evaluator: str | None = None,
    no_labels: bool = False,
    times: bool = False,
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
    planner = Planner(overrides)
    contenders = {
        name: _contender(choose_recipe(recipe, (), None, None), planner, rerank)
        for name, recipe in zip(_names(recipes), recipes, strict=True)
    }
    rules = Rules(evaluator, multi_query, trials, seed, skip_unreadable, no_labels, times)
    resources = Resources(jobs, progress, cache, cluster)
    return _contest(data, contenders, planner, rules, resources, report)


def _contender(
    recipe: Recipe, planner: Planner, rerank: bool, model: PathName | Model | None = None
) -> Contender:
    reranker = planner.component(recipe.reranker, Kind.RERANKER) if rerank else None
    if model is None:
        return Contender(Pipeline.of(recipe, planner), reranker, recipe.linker)
    loaded = as_model(model)
    return Contender(loaded.fitted, reranker, recipe.linker, loaded.travel)


def _contest(
    data: Data,
    contenders: Mapping[str, Contender],
    planner: Planner,
    rules: Rules,
    resources: Resources,
    report: PathName | None,
) -> Comparison:
    """Run each contender on the same rounds, and set the others against the first."""
    page = None if report is None else pages.REPORT.check(report)
    experiment = Experiment(data, planner, resources, rules, list(contenders.values()))
    results, outcomes = {}, {}
    with experiment.extractor(list(contenders.values())) as extractor:
        for name, contender in contenders.items():
            results[name], outcomes[name] = experiment.run(contender, extractor)
        comparison = Comparison(results, _differences(experiment.schedule, outcomes))
        if page:
            _write_report(page, experiment.schedule, comparison, outcomes)
    return comparison


def _differences(
    schedule: Schedule, outcomes: Mapping[str, list[Outcome]]
) -> dict[str, dict[str, Difference]]:
    people = [turn.query_labels.identities for turn in schedule.rounds]
    scores = {name: [outcome.scores[-1] for outcome in each] for name, each in outcomes.items()}
    first, *others = scores
    return {name: paired_difference(scores[name], scores[first], people) for name in others}


def _names(recipes: Sequence[PathName | Recipe]) -> list[str]:
    names = [" | ".join(r.features) if isinstance(r, Recipe) else str(r) for r in recipes]
    return [name if names.index(name) == n else f"{name} ({n + 1})" for n, name in enumerate(names)]


def _write_report(
    page: Path, schedule: Schedule, comparison: Comparison, outcomes: Mapping[str, list[Outcome]]
) -> None:
    turn, samples = schedule.rounds[0], schedule.samples
    query = diagnosis.Side([samples[row] for row in turn.trial.query], turn.query_labels)
    gallery = diagnosis.Side([samples[row] for row in turn.trial.gallery], turn.gallery_labels)
    embedded = [each[0].embeddings for each in outcomes.values() if each[0].embeddings]
    pages.write_evaluation(
        page,
        comparison,
        [diagnosis.diagnose(query, gallery, *embeddings) for embeddings in embedded],
        diagnosis.duplicates(samples),
    )
