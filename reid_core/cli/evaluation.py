"""`eval`, `compare` and `score`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import reid_core
from reid_core.cli import options, printing

if TYPE_CHECKING:
    from reid_core import Comparison, Result

app = options.group()
TrainOn = Annotated[
    str | None, Option(metavar="DATA", help="Fit on this data's training images instead.")
]
Adapt = Annotated[
    bool, Option("--adapt", help="With --train-on, also learn from unlabelled training images.")
]


@app.command("eval")
def evaluate(
    data: options.Data,
    features: options.Features = None,
    metric: options.Metric = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Score this saved model.")] = None,
    evaluator: options.Evaluator = None,
    train_on: TrainOn = None,
    adapt: Adapt = False,
    no_labels: options.NoLabels = False,
    times: options.Times = False,
    multi_query: options.MultiQuery = False,
    rerank: options.Rerank = False,
    reranker: options.Reranker = None,
    trials: options.Trials = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    json: options.Json = False,
) -> None:
    """Fit a method on a data set's training identities, and score the rest."""
    _print_result(reid_core.evaluate(**options.keywords(locals())), json)


@app.command()
def compare(
    data: Annotated[list[str], Argument(help="One data set or several, as eval takes them.")],
    recipes: Annotated[
        list[str] | None,
        Option("--recipe", "-r", metavar="RECIPE", help="The first method is the baseline."),
    ] = None,
    tries: Annotated[
        list[str] | None,
        Option("--try", metavar="EXPR", help="Features to try under -m, or a metric to try on -f."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="NAME.SETTING=V1,V2", help="Run each method that has it at each value."),
    ] = None,
    features: options.Features = None,
    metric: options.Metric = None,
    overrides: options.Overrides = None,
    evaluator: options.Evaluator = None,
    train_on: TrainOn = None,
    adapt: Adapt = False,
    no_labels: options.NoLabels = False,
    times: options.Times = False,
    multi_query: options.MultiQuery = False,
    rerank: options.Rerank = False,
    trials: options.Trials = None,
    seed: options.Seed = 0,
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", metavar="FILE.csv|md|tex", help="Write the table. May repeat."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.pdf|svg|png", help="Draw the CMC curves and sweeps.")
    ] = None,
    report: options.Report = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    json: options.Json = False,
) -> None:
    """Score methods on the same splits of each data set, with confidence intervals."""
    _print_comparison(reid_core.compare(**options.keywords(locals())), json)


@app.command()
def score(
    embeddings: Annotated[
        Path, Argument(metavar="FILE", help="An .npz of features, identity, camera and split.")
    ],
    evaluator: options.Evaluator = None,
    rerank: options.Rerank = False,
    reranker: options.Reranker = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    _no_cache: options.NeverCached = False,
    json: options.Json = False,
) -> None:
    """Score anyone's embeddings by Euclidean distance."""
    _print_result(reid_core.score(**options.keywords(locals())), json)


def _print_result(outcome: Result, json: bool) -> None:
    if json:
        _json_with_notes(outcome.to_dict(), outcome.notes)
        return
    setup, method = outcome.setup, {}
    if "recipe" in setup:
        method = printing.recipe(setup["recipe"], setup["choices"])
    printing.fields(_about(outcome, method))
    _scores(outcome.table(), outcome.notes)


def _print_comparison(outcome: Comparison, json: bool) -> None:
    if json:
        _json_with_notes(outcome.to_dict(), outcome.notes)
    else:
        scored = [(data, part) for data, part in outcome.by_data().items() if part.results]
        for number, (data, part) in enumerate(scored):
            if len(outcome.by_data()) > 1:
                printing.say(f"\n{data}" if number else data, bold=True)
            printing.fields(_about(next(iter(part.results.values())), {}))
            _scores(part.table(), part.notes)
    for cell in outcome.failures:
        printing.say(f"error: {cell.name} failed on {cell.data}. {cell.error}", err=True)
    if outcome.failures:
        raise Exit(1)


def _json_with_notes(value: object, notes: Sequence[str]) -> None:
    printing.as_json(value)
    for note in notes:
        printing.say(f"note: {note}", err=True)


def _scores(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> None:
    printing.say()
    printing.table(rows, heading=True, numbers=True)
    if notes:
        printing.say("\n" + "\n".join(f"note: {note}" for note in notes))


def _about(outcome: Result, method: Mapping[str, str]) -> dict[str, str]:
    setup, about = outcome.setup, {}
    if "dataset" in setup:
        about["data"] = setup["dataset"] + (" (synthetic images)" if setup["synthetic"] else "")
    about |= method
    about |= {key: setup[key] for key in ("reranker", "protocol", "evaluator") if setup.get(key)}
    counts = f"{outcome.queries:,} scored, {outcome.skipped_queries:,} skipped for having no match"
    return about | {"trials": str(outcome.trials), "queries": counts}
