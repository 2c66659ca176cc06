"""Arguments and options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option


def group(**settings: Any) -> typer.Typer:
    return typer.Typer(no_args_is_help=True, rich_markup_mode=None, **settings)


def keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """A command's arguments, as keywords for the function whose parameters they are named after."""
    own = ("json", "no_cache", "_no_cache")
    passed = {name: value for name, value in given.items() if name not in own and value is not None}
    return passed | {"progress": True} | ({"cache": False} if given.get("no_cache") else {})


Data = Annotated[str, Argument(help="demo, a folder, a manifest, a video, or NAME:PATH.")]
Images = Annotated[list[str], Argument(help="Pictures, folders, or any data that eval takes.")]
GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's file.")]
Features = Annotated[
    list[str] | None,
    Option(
        "--features",
        "-f",
        metavar="EXPR",
        help="Features, such as 'gog(space=all)+2*whosv2'. Repeat it to learn a metric for each. "
        "Alone, -f uses plain xqda; `-r classic -f EXPR` keeps classic's metric.",
    ),
]
Metric = Annotated[
    str | None,
    Option(
        "--metric",
        "-m",
        metavar="EXPR",
        help="Such as cosine.  [default: the recipe's, or plain xqda with -f and no -r]",
    ),
]
Recipe = Annotated[
    str | None,
    Option(
        "--recipe",
        "-r",
        metavar="RECIPE",
        help="classic, fast, tiny, best, fisher, mubariz2018, ksibi2018 or a TOML file. "
        "-f and -m replace only their part of it.  [default: classic, or none with -f]",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME.SETTING=VALUE", help="Change a setting in every stage so named."),
]
Evaluator = Annotated[
    str | None, Option("--evaluator", "-e", metavar="EXPR", help="Such as 'cmc(gallery=single)'.")
]
NoLabels = Annotated[
    bool, Option("--no-labels", help="Hide the training identities, and make them by linking.")
]
Times = Annotated[bool, Option("--times", help="Use times too, and show both scores.")]
MultiQuery = Annotated[
    bool, Option("--multi-query", help="Pool each person's queries from one camera.")
]
Rerank = Annotated[bool, Option("--rerank", help="Re-rank too, and show both scores.")]
Reranker = Annotated[str | None, Option(metavar="EXPR", help="Re-rank with this method.")]
Linker = Annotated[str | None, Option(metavar="EXPR", help="[default: the recipe's, or mutual]")]
Trials = Annotated[
    int | None, Option(metavar="N", help="[default: the data's own, or 10, or 1 on a large set]")
]
Seed = Annotated[int, Option(metavar="N", help="Decides every random choice.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page of pictures.")]
Npz = Annotated[Path, Option("--output", "-o", metavar="FILE.npz", help="Where to save.")]
Skip = Annotated[
    bool, Option("--skip-unreadable", help="Count and leave out pictures that cannot be decoded.")
]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use.  [default: all]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the feature cache.")]
NeverCached = Annotated[bool, Option("--no-cache", hidden=True)]
"""For commands that do not use the cache anyway."""
Json = Annotated[bool, Option("--json", help="Print JSON.")]
