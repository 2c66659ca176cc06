"""Commands for models and galleries."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing
from reid_core.errors import InputError

app = options.group()
gallery = options.group(help="Enrol, list and erase people.")


@app.command()
def fit(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Where to save.")],
    features: options.Features = None,
    metric: options.Metric = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    calibrate: Annotated[
        bool, Option(help="Keep some identities out of training, so that search can say unknown.")
    ] = True,
    seed: options.Seed = 0,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
) -> None:
    """Learn a model from your crops, and save it."""
    model = reid_core.fit(
        data,
        features or (),
        metric,
        recipe=recipe,
        overrides=overrides or (),
        output=output,
        calibrate=calibrate,
        seed=seed,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cache=not no_cache,
        cluster=cluster,
        progress=True,
    )
    printing.model(model, output)


@app.command()
def embed(
    model: Annotated[Path, Argument(help="A file from `reid fit`.")],
    images: options.Images,
    output: options.Npz,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    _no_cache: options.NeverCached = False,
) -> None:
    """Save a model's embeddings of some images."""
    count, width = reid_core.embed(
        model,
        images,
        output=output,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cluster=cluster,
        progress=True,
    )["features"].shape
    typer.echo(f"Wrote {count:,} × {width:,} embeddings to {output}")


@app.command()
def search(
    path: options.GalleryPath,
    images: options.Images,
    top: Annotated[int, Option(metavar="K", help="How many matches to list.")] = 10,
    false_match_rate: Annotated[
        str, Option(metavar="RATE", help="The share of strangers wrongly named: 5% or 0.05.")
    ] = "5%",
    report: options.Report = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    _no_cache: options.NeverCached = False,
    json: options.Json = False,
) -> None:
    """Say who is in each picture, or that they are unknown."""
    try:
        rate = float(false_match_rate.removesuffix("%")) / (100 if "%" in false_match_rate else 1)
    except ValueError:
        raise InputError(f"Write the rate as 5% or 0.05, not '{false_match_rate}'.") from None
    answers = reid_core.Gallery(path).search(
        images,
        top=top,
        false_match_rate=rate,
        report=report,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        progress=True,
    )
    printing.answers(answers, json)


@gallery.command()
def add(
    path: options.GalleryPath,
    images: Annotated[list[str], Argument(help="Labelled data, pictures, or an .npz from embed.")],
    model: Annotated[Path | None, Option(metavar="FILE", help="The first add needs it.")] = None,
    identity: Annotated[
        str | None, Option(metavar="NAME", help="Enrol all as this person.")
    ] = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    _no_cache: options.NeverCached = False,
) -> None:
    """Enrol people. The first add creates the gallery."""
    outcome = reid_core.Gallery(path, model).add(
        images[0] if len(images) == 1 else images,
        identity=identity,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cluster=cluster,
        progress=True,
    )
    typer.echo(f"Images added to {path}: {outcome.added:,}. Already there: {outcome.unchanged:,}.")


@gallery.command("list")
def list_people(path: options.GalleryPath, json: options.Json = False) -> None:
    """Show who is enrolled."""
    printing.people(reid_core.Gallery(path).list(), json)


@gallery.command()
def remove(path: options.GalleryPath, identity: str) -> None:
    """Erase a person from the file's bytes."""
    count = reid_core.Gallery(path).remove(identity)
    typer.echo(f"Erased {identity} from {path}. Images: {count:,}.")


@gallery.command()
def index(path: options.GalleryPath) -> None:
    """Build a FAISS index, for a very large gallery."""
    typer.echo(f"Wrote {reid_core.Gallery(path).index()}")
