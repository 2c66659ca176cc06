"""`extract`, `fit`, `embed` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing

app = options.group()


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
    count, width = reid_core.extract(**options.keywords(locals()))["features"].shape
    printing.say(f"Wrote {count:,} × {width:,} features to {output}")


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
    model = reid_core.fit(**options.keywords(locals()))
    people = model.calibration and len(model.calibration.names)
    printing.fields(
        {
            "model": f"{output} ({len(model.content) / 1e6:,.1f} MB)",
            **printing.recipe(model.recipe, [model.choices]),
            "width": f"{model.width:,}",
            "calibrated": f"on {people} held-out identities" if people else "no",
        }
    )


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
    count, width = reid_core.embed(**options.keywords(locals()))["features"].shape
    printing.say(f"Wrote {count:,} × {width:,} embeddings to {output}")


@app.command()
def export(
    model: Annotated[Path, Argument(help="A file from `reid fit`, whose features are networks.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="Where to save.")],
) -> None:
    """Save a model as one ONNX file, from RGB between 0 and 1 to unit vectors."""
    written = reid_core.export(**options.keywords(locals()))
    printing.say(f"Wrote {written} ({written.stat().st_size / 1e6:,.1f} MB)")
