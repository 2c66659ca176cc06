"""Whole commands, as a user waits for them."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.harness import reid


def run(data: Sequence[str] | None) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        if not data:
            small = inputs.folder(scratch / "50 crops", 25)
            large = inputs.folder(scratch / "50 crops of 1280×640", 25, size=(1280, 640))
            first = reid("eval", small, "--no-cache", NUMBA_CACHE_DIR=scratch / "kernels")
            print(f"--help: {reid('--help')}\nplugins: {reid('plugins')}\nfirst eval: {first}\n")
            data = [str(small), str(large)]
        for number, source in enumerate(data):
            print(Path(source).name)
            (scratch / str(number)).mkdir()
            _each_command(source, scratch / str(number))


def _each_command(data: str, scratch: Path) -> None:
    model, gallery, vectors = scratch / "m.reid", scratch / "g.db", scratch / "e.npz"
    commands = {
        "eval, cold cache": ("eval", data),
        "eval, warm cache": ("eval", data),
        "compare, warm cache": ("compare", data, "-r", "mubariz2018", "-r", "classic"),
        "extract, warm cache": ("extract", data, "-f", "gog", "-o", vectors),
        "fit, warm cache": ("fit", data, "-o", model),
        "embed": ("embed", model, data, "-o", vectors),
        "score": ("score", vectors),
        "gallery add": ("gallery", "add", gallery, data, "--model", model),
        "search, every image": ("search", gallery, data),
    }
    for label, arguments in commands.items():
        print(f"  {label}: {reid(*arguments, REID_CACHE_DIR=scratch)}", flush=True)
