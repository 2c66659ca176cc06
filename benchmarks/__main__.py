from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, add_completion=False)
Names = Annotated[list[str] | None, typer.Argument(help="Run only these.")]


@app.command()
def stages(names: Names = None) -> None:
    """Each stage beside its baseline, with equal threads."""
    from benchmarks import features, harness, matching

    harness.race(features.RACES | matching.RACES, names)


@app.command()
def embedding(recipes: Names = None, jobs: int | None = None, processes: bool = False) -> None:
    """Recipes or model files beside OSNet x0.25; with --processes, as a command and a service."""
    from benchmarks import embedding

    embedding.run(recipes or ["classic", "fast", "tiny"], jobs, processes)


@app.command()
def commands(data: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Whole commands as processes, on synthetic folders or on these data sets."""
    from benchmarks import commands

    commands.run(data)


@app.command()
def grid(data: list[str], metric: str = "xqda", trials: int = 10, jobs: int | None = None) -> None:
    """Six methods on these data sets, as one grid and as separate commands."""
    from benchmarks import grid

    cores = [f"--jobs={jobs}"] if jobs else []
    grid.run(data, [f"--metric={metric}", f"--trials={trials}", *cores])


@app.command()
def scale(names: Names = None) -> None:
    """fit, score, search and link at ten times Market-1501 and more."""
    from benchmarks import scale

    for name in names or scale.CHECKS:
        scale.CHECKS[name]()


@app.command()
def gallery(market: Path, sites: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    """Error rates and delays of a classic model and its galleries, on Market-1501 and elsewhere."""
    from benchmarks import gallery

    gallery.run(market, sites or [])


@app.command()
def service(names: Names = None) -> None:
    """reid serve on synthetic people: search, load and pages."""
    from benchmarks import service

    service.run(names)


@app.command()
def linking(
    site: Path,
    names: Names = None,
    model: Annotated[Path | None, typer.Option(help="For the checks that need one.")] = None,
) -> None:
    """Linking a manifest, scored by the truth.csv beside it: speed, site, daily."""
    from benchmarks import linking

    for name in names or linking.CHECKS:
        linking.CHECKS[name](linking.Site(site, model))


@app.command()
def ksibi(
    data: str,
    names: Names = None,
    overrides: Annotated[list[str] | None, typer.Option("--set")] = None,
    multi_query: bool = False,
) -> None:
    """Ksibi, on one trial: supervised, no-network, unsupervised, no-metric, fv, fisher."""
    from benchmarks import ksibi

    ksibi.run(data, names or list(ksibi.FITS), overrides or [], multi_query)


if __name__ == "__main__":
    app()
