import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import reid_core
from helpers import write_demo
from reid_core import Component, hookimpl
from reid_core.cli import main
from reid_core.components import registry

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home") / "cache"
    monkeypatch.setenv("REID_CACHE_DIR", str(folder))
    monkeypatch.delenv("REID_CACHE_GB", raising=False)
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def golden():
    def load(name):
        with np.load(Path(__file__).parent / "golden" / f"{name}.npz") as archive:
            return dict(archive)

    return load


@pytest.fixture
def declare(monkeypatch):
    """Declare a class as a component for the length of a test."""
    copy = registry.Registry(list(registry.installed().entries))
    monkeypatch.setattr(registry, "installed", lambda: copy)

    def add(kind, name, component, distribution="toys"):
        monkeypatch.setattr(f"helpers.{component.__name__}", component, raising=False)
        declared = [Component(name, "A toy", f"helpers:{component.__name__}")]
        plugin = type("Plugin", (), {f"reid_{kind}s": hookimpl(lambda self: declared)})
        copy.add(plugin(), distribution, "1.0")

    return add


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A calibrated model, site.reid, and eight other people in enrolled/. Do not change them."""
    folder = tmp_path_factory.mktemp("site")
    write_demo(folder / "enrolled", 8, seed=1)
    reid_core.fit("demo(identities=60)", "whosv2", output=folder / "site.reid", cache=False)
    return folder


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def reid(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run
