"""`evaluate` and `compare`: fit recipes on each trial's training images, and score the rest."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.evaluation import diagnosis, grid
from reid_core.evaluation.experiment import Contender, Experiment, Run, Source
from reid_core.evaluation.lineup import line_up, name_data, name_methods
from reid_core.evaluation.rounds import Rules, borrow
from reid_core.models.model import Model, as_model
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe, choose_recipe
from reid_core.reports import figures, pages, tables
from reid_core.results import Comparison, Result
from reid_core.sources.opening import Data, open_data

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
    train_on: Data | None = None,
    adapt: bool = False,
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
        train_on: Other data, whose training images are fitted on in place of this data's.
        adapt: With `train_on`, fit on this data's training images too, without their identities.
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
    if model is not None and (features or metric or recipe or no_labels or train_on):
        raise InputError(
            "A model is already fitted, so it takes no features, metric, recipe, --no-labels "
            "or --train-on."
        )
    planner, chosen = Planner(overrides), choose_recipe(recipe, features, metric, reranker)
    loaded = None if model is None else as_model(model)
    contender = Contender.of(chosen, planner, rerank or bool(reranker), loaded)
    rules = Rules(evaluator, multi_query, trials, seed, skip_unreadable, no_labels, times, adapt)
    resources = Resources(jobs, progress, cache and model is None, cluster)
    page = None if report is None else pages.REPORT.check(report)
    source = _source(train_on, planner, rules)
    experiment = Experiment(data, planner, resources, rules, [contender], source)
    planner.check_overrides()
    with experiment.extractor([contender]) as extractor:
        run = experiment.run(contender, extractor)
    result = experiment.result(contender, run)
    if page:
        _write_report(page, experiment, Comparison.of(result), [run])
    return result


def compare(
    data: Data | Sequence[Data] | Mapping[str, Data],
    recipes: Sequence[PathName | Recipe] = (),
    *,
    tries: str | Sequence[str] = (),
    sweep: str | Sequence[str] = (),
    features: str | Sequence[str] = (),
    metric: str | None = None,
    overrides: Sequence[str] = (),
    evaluator: str | None = None,
    train_on: Data | None = None,
    adapt: bool = False,
    no_labels: bool = False,
    times: bool = False,
    multi_query: bool = False,
    rerank: bool = False,
    trials: int | None = None,
    seed: int = 0,
    output: PathName | Sequence[PathName] = (),
    plot: PathName | None = None,
    report: PathName | None = None,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    progress: bool = False,
) -> Comparison:
    """Score each method on each data set, and set it against the first method on the same trials.

    Finished cells are kept in the cache. A cell that fails is among the result's `failures`, and
    the others go on. If none finishes, the first error is raised. See `evaluate` for the rest.

    Args:
        data: One data set or several. A dict gives them names for the table.
        tries: Expressions: a metric, to try on `features`, or features, to try under `metric`.
        sweep: Such as "xqda.reg=1e-3,1e-2". Each method runs at each combination that it has.
        output: Files for the table: .csv, .md or .tex.
        plot: A .pdf, .svg or .png file for the CMC curves and sweeps.
    """
    planner, sets = Planner(overrides), name_data(data)
    methods = name_methods(_several(recipes), _several(tries), _several(features), metric)
    variants = line_up(methods, _several(sweep), planner, rerank)
    if len(sets) * len(variants) < 2 and not (output or plot):
        raise InputError("Give at least two recipes to compare: -r classic -r mubariz2018.")
    if report and len(sets) > 1:
        raise InputError("--report shows one data set. For several, use -o and --plot.")
    files = [tables.TABLE.check(name) for name in _several(output)]
    picture = None if plot is None else figures.check(plot)
    page = None if report is None else pages.REPORT.check(report)
    rules = Rules(evaluator, multi_query, trials, seed, skip_unreadable, no_labels, times, adapt)
    resources, source = Resources(jobs, progress, cache, cluster), _source(train_on, planner, rules)
    contenders = [variant.contender for variant in variants]
    experiments = {
        name: Experiment(each, planner, resources, rules, contenders, source)
        for name, each in sets.items()
    }
    planner.check_overrides()
    comparison, runs = grid.fill(experiments, variants, embeddings=page is not None)
    for file in files:
        tables.write_table(file, comparison)
    if page:
        _write_report(page, next(iter(experiments.values())), comparison, runs)
    if picture:
        figures.plot(comparison, picture)
    return comparison


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | PathLike | Recipe) else list(given)


def _source(data: Data | None, planner: Planner, rules: Rules) -> Source | None:
    if data is None:
        if rules.adapt:
            raise InputError("--adapt needs --train-on. With no other data, use --no-labels.")
        return None
    if rules.no_labels:
        raise InputError("With --train-on, use --adapt to learn from the unlabelled pictures too.")
    (name,) = name_data(data)
    return Source(name, borrow(open_data(data, planner)[1]))


def _write_report(
    page: Path, experiment: Experiment, comparison: Comparison, runs: Sequence[Run]
) -> None:
    turn, samples = experiment.schedule.rounds[0], experiment.schedule.samples
    query = diagnosis.Side([samples[row] for row in turn.trial.query], turn.query_labels)
    gallery = diagnosis.Side([samples[row] for row in turn.trial.gallery], turn.gallery_labels)
    embedded = filter(None, (run.outcomes[0].embeddings for run in runs))
    with experiment.resources.claimed():
        diagnoses = [diagnosis.diagnose(query, gallery, *embeddings) for embeddings in embedded]
        pages.write_evaluation(page, comparison, diagnoses, diagnosis.duplicates(samples))
