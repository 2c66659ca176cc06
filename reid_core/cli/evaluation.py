"""`eval`, `compare` and `score`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing

if TYPE_CHECKING:
    from reid_core import Comparison, Result

app = options.group()


@app.command("eval")
def evaluate(
    data: options.Data,
    features: options.Features = None,
    metric: options.Metric = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Score this saved model.")] = None,
    evaluator: options.Evaluator = None,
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
    data: options.Data,
    recipes: Annotated[
        list[str],
        Option("--recipe", "-r", metavar="RECIPE", help="Two or more. The first is the baseline."),
    ],
    overrides: options.Overrides = None,
    evaluator: options.Evaluator = None,
    no_labels: options.NoLabels = False,
    times: options.Times = False,
    multi_query: options.MultiQuery = False,
    rerank: options.Rerank = False,
    trials: options.Trials = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    json: options.Json = False,
) -> None:
    """Score several recipes on the same splits, with confidence intervals."""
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
    from reid_core.results import heading

    if json:
        _json_with_notes(outcome.to_dict(), outcome.notes)
        return
    setup, method = outcome.setup, {}
    if "recipe" in setup:
        method = printing.recipe(setup["recipe"], setup["choices"])
    printing.fields(_about(outcome, method))
    rows = [["%", *map(heading, outcome.scores)]]
    for label, scored in outcome.stages().items():
        rows.append([label, *(f"{value:.2f}" for value in scored.scores.values())])
        if scored.trials > 1:
            rows.append(["  std", *(f"{value:.2f}" for value in scored.std.values())])
    _scores(rows, outcome.notes)


def _print_comparison(outcome: Comparison, json: bool) -> None:
    from reid_core.results import heading

    first = next(iter(outcome.results.values()))
    if json:
        _json_with_notes(outcome.to_dict(), first.notes)
        return
    printing.fields(_about(first, {}))
    figures = [name for name in first.scores if name in ("rank1", "map")] or list(first.scores)
    titles = (title for name in figures for title in (heading(name), "difference (95%)"))
    rows = [["recipe", *titles, "width", "seconds"]]
    for name, scored in outcome.results.items():
        *earlier, (title, _) = scored.stages(name).items()
        for label, before in earlier:
            cells = (cell for figure in figures for cell in (f"{before.scores[figure]:.2f}", ""))
            rows.append([label, *cells, "", ""])
        row = [title]
        for figure in figures:
            gap = outcome.differences.get(name, {}).get(figure)
            interval = f"{gap.mean:+.2f} [{gap.low:+.2f}, {gap.high:+.2f}]" if gap else ""
            row += [f"{scored.scores[figure]:.2f}", interval]
        rows.append([*row, f"{scored.setup['width']:,}", f"{scored.seconds:.1f}"])
    _scores(rows, first.notes)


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
