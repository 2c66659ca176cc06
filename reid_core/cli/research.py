"""Commands for comparing methods. Each calls the verb of its name, and prints the result."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing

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
    result = reid_core.evaluate(
        data,
        features or (),
        metric,
        recipe=recipe,
        overrides=overrides or (),
        model=model,
        evaluator=evaluator,
        multi_query=multi_query,
        rerank=rerank,
        reranker=reranker,
        trials=trials,
        seed=seed,
        report=report,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cache=not no_cache,
        cluster=cluster,
        progress=True,
    )
    printing.result(result, json)


@app.command()
def compare(
    data: options.Data,
    recipes: Annotated[
        list[str],
        Option("--recipe", "-r", metavar="RECIPE", help="Two or more. The first is the baseline."),
    ],
    overrides: options.Overrides = None,
    evaluator: options.Evaluator = None,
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
    comparison = reid_core.compare(
        data,
        recipes,
        overrides=overrides or (),
        evaluator=evaluator,
        multi_query=multi_query,
        rerank=rerank,
        trials=trials,
        seed=seed,
        report=report,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cache=not no_cache,
        cluster=cluster,
        progress=True,
    )
    printing.comparison(comparison, json)


@app.command()
def score(
    file: Annotated[Path, Argument(help="An .npz of features, identity, camera and split.")],
    evaluator: options.Evaluator = None,
    rerank: options.Rerank = False,
    reranker: options.Reranker = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    _no_cache: options.NeverCached = False,
    json: options.Json = False,
) -> None:
    """Score anyone's embeddings by Euclidean distance."""
    result = reid_core.score(
        file,
        evaluator=evaluator,
        rerank=rerank,
        reranker=reranker,
        seed=seed,
        jobs=jobs,
        progress=True,
    )
    printing.result(result, json)


@app.command()
def extract(
    images: options.Images,
    features: Annotated[
        list[str], Option("--features", "-f", metavar="EXPR", help="Such as gog+whosv2.")
    ],
    output: options.Npz,
    overrides: options.Overrides = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
) -> None:
    """Save raw features that need no fitting."""
    count, width = reid_core.extract(
        images,
        features,
        output=output,
        overrides=overrides or (),
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cache=not no_cache,
        cluster=cluster,
        progress=True,
    )["features"].shape
    typer.echo(f"Wrote {count:,} × {width:,} features to {output}")
