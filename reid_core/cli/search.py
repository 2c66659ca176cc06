"""The `search` command."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

import reid_core
from reid_core.cli import options, printing
from reid_core.errors import InputError

if TYPE_CHECKING:
    from reid_core import Answer

app = options.group()


@app.command()
def search(
    path: options.GalleryPath,
    images: options.Images,
    top: Annotated[int, Option(metavar="K", help="How many matches to list.")] = 10,
    false_match_rate: Annotated[
        str, Option(metavar="RATE", help="The share of strangers wrongly named: 5% or 0.05.")
    ] = "5%",
    camera: Annotated[str | None, Option(metavar="NAME", help="Look only at this camera.")] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Look only from then on: ISO 8601, or seconds.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Look only up to then.")] = None,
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
        camera=camera,
        since=since,
        until=until,
        report=report,
        skip_unreadable=skip_unreadable,
        jobs=jobs,
        progress=True,
    )
    _print_answers(answers, json)


def _print_answers(found: Sequence[Answer], json: bool) -> None:
    if json:
        printing.as_json([asdict(answer) for answer in found])
        return
    for answer in found:
        unnamed = f"not named ({answer.reason})" if answer.reason else "unknown"
        verdict = answer.identity or (unnamed if answer.valid else "invalid box")
        box = f" [{' '.join(f'{n:g}' for n in answer.box)}]" if answer.box else ""
        limit = f"  (threshold {answer.threshold:.4g})" if answer.threshold is not None else ""
        printing.table([[f"{answer.query}{box}: {verdict}{limit}"]], heading=True)
        ranked = enumerate(answer.matches, 1)
        printing.table([[f"{n:>4}", f"{m.distance:.4g}", m.identity, m.path] for n, m in ranked])
