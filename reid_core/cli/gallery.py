"""`search`, and the `gallery` commands."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing
from reid_core.errors import InputError

if TYPE_CHECKING:
    from reid_core import Answer

app = options.group()
gallery = options.group(help="Enrol, list and erase people.")
app.add_typer(gallery, name="gallery")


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
    _print_answers(answers, json)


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
    _print_people(reid_core.Gallery(path).list(), json)


@gallery.command()
def remove(path: options.GalleryPath, identity: str) -> None:
    """Erase a person from the file's bytes."""
    count = reid_core.Gallery(path).remove(identity)
    typer.echo(f"Erased {identity} from {path}. Images: {count:,}.")


@gallery.command()
def index(path: options.GalleryPath) -> None:
    """Build a FAISS index, for a very large gallery."""
    typer.echo(f"Wrote {reid_core.Gallery(path).index()}")


def _print_people(counts: Mapping[str, int], json: bool) -> None:
    if json:
        printing.as_json([{"identity": name, "images": count} for name, count in counts.items()])
    else:
        printing.table(
            [["identity", "images"], *([n, f"{c:,}"] for n, c in counts.items())], heading=True
        )


def _print_answers(found: Sequence[Answer], json: bool) -> None:
    if json:
        printing.as_json([asdict(answer) for answer in found])
        return
    for answer in found:
        unnamed = "not named (uncalibrated model)" if answer.threshold is None else "unknown"
        verdict = answer.identity or (unnamed if answer.valid else "invalid box")
        box = f" [{' '.join(f'{n:g}' for n in answer.box)}]" if answer.box else ""
        limit = f"  (threshold {answer.threshold:.4g})" if answer.threshold is not None else ""
        printing.table([[f"{answer.query}{box}: {verdict}{limit}"]], heading=True)
        ranked = enumerate(answer.matches, 1)
        printing.table([[f"{n:>4}", f"{m.distance:.4g}", m.identity, m.path] for n, m in ranked])
