"""The project's checks. Plain `nox` runs them all; `nox -l` lists them."""

from pathlib import Path

import nox

nox.needs_version = ">=2025.10.14"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.download_python = "never"
nox.options.error_on_missing_interpreters = False

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
PROJECT = nox.project.load_toml("pyproject.toml")
PLUGINS = sorted(str(package) for package in Path().glob("plugins/*/reid_*"))


def group(name: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, name)


@nox.session
def lint(session: nox.Session) -> None:
    """Style, and the rules on who may import whom."""
    session.install("-e", ".", *group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """mypy, on the source alone."""
    session.install("-e", ".", *group("types"))
    example = "examples/reid-stripes/reid_stripes"
    session.run("mypy", "reid_core", *PLUGINS, example, "hatch_build.py", "noxfile.py")


@nox.session(python=PYTHONS)
def tests(session: nox.Session) -> None:
    """The tests, against the built wheel and the newest dependencies."""
    session.install(".", *group("test"))
    session.run("pytest", *session.posargs)


@nox.session(python=PYTHONS[0])
def oldest(session: nox.Session) -> None:
    """The tests, on the lowest version of each dependency that we allow."""
    pins = [requirement.replace(">=", "==") for requirement in PROJECT["project"]["dependencies"]]
    session.install(".", *pins, *group("test"))
    session.run("pytest", *session.posargs)
