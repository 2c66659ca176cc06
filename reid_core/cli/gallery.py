"""The `gallery` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing
from reid_core.cli.linking import print_linking
from reid_core.data.times import plain_time

if TYPE_CHECKING:
    from reid_core.gallery.records import Correction

app = options.group()
Person = Annotated[str, Argument(metavar="PERSON", help="A name, as list shows it.")]


@app.command()
def add(
    path: options.GalleryPath,
    images: Annotated[list[str], Argument(help="People, tracks, pictures, or an .npz from embed.")],
    model: Annotated[Path | None, Option(metavar="FILE", help="The first add needs it.")] = None,
    identity: Annotated[
        str | None, Option(metavar="NAME", help="Enrol all as this person.")
    ] = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    _no_cache: options.NeverCached = False,
    json: options.Json = False,
) -> None:
    """Enrol people, or add tracks. The first add creates the gallery."""
    outcome = reid_core.Gallery(path, model).add(
        images,
        identity=identity,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        cluster=cluster,
        progress=True,
    )
    if json:
        printing.as_json(asdict(outcome))
    else:
        printing.say(
            f"Images added to {path}: {outcome.added:,}. Already there: {outcome.unchanged:,}."
        )


@app.command("list")
def list_people(path: options.GalleryPath, json: options.Json = False) -> None:
    """Show who is enrolled."""
    counts = reid_core.Gallery(path).list().items()
    if json:
        printing.as_json([{"identity": name, "images": count} for name, count in counts])
    else:
        rows = [[name, f"{count:,}"] for name, count in counts]
        printing.table([["identity", "images"], *rows], heading=True)


@app.command()
def show(path: options.GalleryPath, person: Person, json: options.Json = False) -> None:
    """Show where and when somebody was seen."""
    rows = [
        {"camera": t.camera, "track": t.track, "start": plain_time(t.start)}
        | {"end": plain_time(t.end), "images": t.images, "id": t.id, "confidence": t.confidence}
        for t in reid_core.Gallery(path).show(person)
    ]
    if json:
        printing.as_json(rows)
        return
    for row in rows:
        row["id"] = f"@{row['id']}"
        row["confidence"] = None if row["confidence"] is None else f"{row['confidence']:.2f}"
    cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
    printing.table([list(rows[0]), *cells], heading=True)


@app.command()
def link(
    path: options.GalleryPath,
    linker: options.Linker = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Join new tracks to known people, or make new people of them."""
    print_linking(reid_core.Gallery(path).link(linker=linker, jobs=jobs, progress=True), json)


@app.command()
def rename(path: options.GalleryPath, old: str, new: str) -> None:
    """Give somebody a name, or another one."""
    _print_correction(reid_core.Gallery(path).rename(old, new))


@app.command()
def merge(
    path: options.GalleryPath,
    people: Annotated[list[str], Argument(metavar="PERSON PERSON...")],
    overrule: Annotated[
        bool, Option("--overrule", help="Even if they were said to be different people.")
    ] = False,
) -> None:
    """Say that these are one person. The first name that somebody gave lasts."""
    _print_correction(reid_core.Gallery(path).merge(*people, overrule=overrule))


@app.command()
def split(
    path: options.GalleryPath,
    person: Person,
    tracks: Annotated[
        list[str], Argument(metavar="TRACK...", help="TRACK, CAMERA/TRACK or @ID, from show.")
    ],
) -> None:
    """Say that these tracks are somebody else."""
    _print_correction(reid_core.Gallery(path).split(person, *tracks))


@app.command()
def undo(path: options.GalleryPath) -> None:
    """Take back the last correction or link."""
    printing.say(f"Undone: {reid_core.Gallery(path).undo().description}.")


@app.command()
def refit(
    path: options.GalleryPath,
    recipe: Annotated[
        str | None,
        Option("--recipe", "-r", metavar="RECIPE", help="[default: that of the gallery's model]"),
    ] = None,
    calibrate: Annotated[bool, Option(help="Keep people aside, to set thresholds.")] = True,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    _no_cache: options.NeverCached = False,
) -> None:
    """Learn a new model from the gallery's own people, and embed them again."""
    model = reid_core.Gallery(path).refit(
        recipe=recipe, calibrate=calibrate, seed=seed, jobs=jobs, progress=True
    )
    printing.say(f"{path} has a new model, {model.id[:12]}.")


@app.command()
def remove(
    path: options.GalleryPath,
    person: Annotated[str | None, Argument(metavar="[PERSON]")] = None,
    older_than: Annotated[
        str | None, Option(metavar="AGE", help="Only older images, such as 30d, 12h or 2w.")
    ] = None,
) -> None:
    """Erase a person, or old images, from the file's bytes."""
    count = reid_core.Gallery(path).remove(person, older_than=older_than)
    whose = f"{person}'s images" if person else "images"
    what = f"{whose} older than {older_than}" if older_than else person
    printing.say(f"Erased {what} from {path}. Images: {count:,}.")


@app.command()
def index(path: options.GalleryPath) -> None:
    """Build a FAISS index, for a very large gallery."""
    printing.say(f"Wrote {reid_core.Gallery(path).index()}")


def _print_correction(correction: Correction) -> None:
    printing.say(f"Done: {correction.description}.")
