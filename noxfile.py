"""The project's checks. Plain `nox` runs those that every change must pass."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import nox

nox.needs_version = ">=2025.10.14"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.download_python = "never"
nox.options.error_on_missing_interpreters = False

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
PROJECT = nox.project.load_toml("pyproject.toml")
ROOT = Path(__file__).parent
QUICK = ("--ignore=tests/extras", "-m", "not slow")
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
    """The quick tests, against the built wheel and the newest dependencies."""
    session.install(".", *group("test"))
    session.run("pytest", *QUICK, *session.posargs)


@nox.session(python=PYTHONS[0])
def oldest(session: nox.Session) -> None:
    """The quick tests, on the lowest version of each dependency that we allow."""
    pins = [requirement.replace(">=", "==") for requirement in PROJECT["project"]["dependencies"]]
    session.install(".", *pins, *group("test"))
    session.run("pytest", *QUICK, *session.posargs)


# pip, unlike uv, honours a machine's own choice of torch build in pip.conf.
@nox.session(venv_backend="venv")
def extras(session: nox.Session) -> None:
    """Every extra installed: their tests, the slow tests and the docs' examples."""
    everything = ",".join(PROJECT["project"]["optional-dependencies"])
    session.install("--no-compile", f".[{everything}]", *group("test"), *group("extras-test"))
    session.run("pytest", "-m", "slow", *session.posargs)
    session.run("pytest", "tests/extras", *session.posargs)


@nox.session(default=False)
@nox.parametrize("source", ["wheel", "sdist", "git"])
def install(session: nox.Session, source: str) -> None:
    """Install as a user does, and work outside the checkout. git takes the last commit."""
    with TemporaryDirectory() as folder, session.chdir(folder):
        session.install(
            f"git+{ROOT.as_uri()}" if source == "git" else _build(session, ROOT, source)
        )
        session.run("reid", "plugins")
        session.run("reid", "eval", "demo", "--trials", "1", "--no-cache", "--report", "r.html")
        refusal = session.run("reid", "eval", "demo", "-r", "best", success_codes=[2], silent=True)
        if "[deep]" not in str(refusal):
            session.error(f"The missing extra is not named: {refusal}")


@nox.session(default=False)
def unbundled(session: nox.Session) -> None:
    """A built-in plugin as a wheel of its own, on a core that was built without it."""
    job = ("reid", "eval", "demo", "-f", "whosv2", "--trials", "1", "--no-cache")
    with TemporaryDirectory() as folder, session.chdir(folder):
        shutil.copytree(ROOT, "core", ignore=shutil.ignore_patterns(".*", "whosv2"))
        session.install(_build(session, Path("core"), "wheel"))
        session.run(*job, success_codes=[2])
        session.install("--no-deps", _build(session, ROOT / "plugins/whosv2", "wheel"))
        session.run(*job)


def _build(session: nox.Session, project: Path, kind: str) -> str:
    session.install("build")
    output = Path(f"dist-{project.name}").resolve()
    session.run("python", "-m", "build", f"--{kind}", "-o", output, project, silent=True)
    return str(next(output.iterdir()))


@nox.session(default=False, venv_backend="venv")
def bench(session: nox.Session) -> None:
    """Time each stage beside its baseline, or run another benchmark: nox -s bench -- --help."""
    session.install(".[deep,faiss]", *group("bench"))
    session.install("--no-deps", "torchreid")
    session.run("python", "-m", "benchmarks", *session.posargs or ["stages"])
