"""`link`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import reid_core
from reid_core.cli import options, printing

if TYPE_CHECKING:
    from reid_core import Linking

DOUBTFUL = 0.5

app = options.group()


@app.command()
def link(
    data: Annotated[
        list[str], Argument(help="Manifests, videos with a tracker's boxes, folders, or one .npz.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PEOPLE.csv", help="Save each crop with its identity."),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="[default: learn from this data alone]")
    ] = None,
    features: options.Features = None,
    recipe: options.Recipe = None,
    linker: options.Linker = None,
    overrides: options.Overrides = None,
    no_labels: Annotated[bool, Option("--no-labels", help="Ignore given identities.")] = False,
    report: options.Report = None,
    skip_unreadable: options.Skip = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    json: options.Json = False,
) -> None:
    """Say which tracks show the same person."""
    print_linking(reid_core.link(**options.keywords(locals())), json)


def print_linking(outcome: Linking, json: bool) -> None:
    if json:
        printing.as_json(outcome.to_dict())
        return
    doubtful = sum(link.confidence < DOUBTFUL for link in outcome.links)
    printing.fields(
        {
            "people": f"{outcome.people:,}",
            "tracks": f"{outcome.tracks:,}",
            "doubtful": f"{doubtful:,} of {len(outcome.links):,} links",
        }
    )
