"""Each command calls the verb of the same name, and prints what it returns."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import reid_core
from reid_core.cli import printing

app = typer.Typer(
    help="Person re-identification from plugins that mix by name.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cache = typer.Typer(help="Inspect or empty the feature cache.", no_args_is_help=True)
app.add_typer(cache, name="cache")

Features = Annotated[
    list[str] | None,
    Option(
        "--features",
        "-f",
        metavar="EXPR",
        help="Features, such as 'gog(space=all)+2*whosv2'. Repeat it to learn a metric for each.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME.SETTING=VALUE", help="Change a setting in every stage so named."),
]
Evaluator = Annotated[
    str | None,
    Option("--evaluator", "-e", metavar="EXPR", help="Such as 'cmc(gallery=single)'."),
]
Rerank = Annotated[bool, Option("--rerank", help="Re-rank too, and show both scores.")]
Reranker = Annotated[str | None, Option(metavar="EXPR", help="Re-rank with this method.")]
Seed = Annotated[int, Option(metavar="N", help="Decides every random choice.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use.  [default: all]")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the feature cache.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"reid-core {version('reid-core')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def plugins(
    name: Annotated[str | None, Argument(help="Show this one's settings and paper.")] = None,
    json: Json = False,
) -> None:
    """List the installed components."""
    entries = reid_core.plugins(name)
    if json:
        printing.as_json([printing.describe(e) if name else asdict(e) for e in entries])
    elif name:
        for entry in entries:
            printing.component(entry)
    else:
        printing.components(entries)


@app.command("eval")
def evaluate(
    data: Annotated[str, Argument(help="demo, a folder, a CSV manifest, or NAME:PATH.")],
    features: Features = None,
    metric: Annotated[
        str | None,
        Option("--metric", "-m", metavar="EXPR", help="Such as cosine.  [default: xqda]"),
    ] = None,
    recipe: Annotated[
        str | None,
        Option("--recipe", "-r", metavar="RECIPE", help="A built-in name or a TOML file."),
    ] = None,
    overrides: Overrides = None,
    evaluator: Evaluator = None,
    multi_query: Annotated[
        bool, Option("--multi-query", help="Pool each person's queries from one camera.")
    ] = False,
    rerank: Rerank = False,
    reranker: Reranker = None,
    trials: Annotated[
        int | None,
        Option(metavar="N", help="[default: the data's own, or 10, or 1 on a large set]"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    json: Json = False,
) -> None:
    """Fit a method on a data set's training identities, and score it on the rest."""
    result = reid_core.evaluate(
        data,
        features or (),
        metric,
        recipe=recipe,
        overrides=overrides or (),
        evaluator=evaluator,
        multi_query=multi_query,
        rerank=rerank,
        reranker=reranker,
        trials=trials,
        seed=seed,
        jobs=jobs,
        cache=not no_cache,
        progress=True,
    )
    printing.result(result, json)


@app.command()
def score(
    file: Annotated[Path, Argument(help="An .npz of features, identity, camera and split.")],
    evaluator: Evaluator = None,
    rerank: Rerank = False,
    reranker: Reranker = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    _no_cache: Annotated[bool, Option("--no-cache", hidden=True)] = False,
    json: Json = False,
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
    images: Annotated[list[str], Argument(help="Pictures, folders, or any data that eval takes.")],
    features: Annotated[
        list[str], Option("--features", "-f", metavar="EXPR", help="Such as gog+whosv2.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.npz", help="Where to save.")],
    overrides: Overrides = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
) -> None:
    """Save raw features that need no fitting."""
    count, width = reid_core.extract(
        images,
        features,
        output=output,
        overrides=overrides or (),
        jobs=jobs,
        cache=not no_cache,
        progress=True,
    )["features"].shape
    typer.echo(f"Wrote {count:,} × {width:,} features to {output}")


@cache.command()
def info(json: Json = False) -> None:
    """Show where the cache is, and how full."""
    state = reid_core.cache.info()
    if json:
        printing.as_json(asdict(state))
    else:
        size = f"{state.bytes / 1e6:,.1f} MB of at most {state.limit_bytes / 1e6:,.0f} MB"
        printing.fields({"path": state.path, "entries": f"{state.entries:,}", "size": size})


@cache.command()
def clear() -> None:
    """Delete everything in the cache."""
    reid_core.cache.clear()
    typer.echo("The cache is empty.")
