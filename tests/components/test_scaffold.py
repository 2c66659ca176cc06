import json
import shutil

import pytest

from helpers import SMALL_DEMO, pip_install, python
from reid_core.components.hooks import Kind


@pytest.mark.slow
def test_from_a_new_plugin_to_a_search_and_back(reid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert reid("plugins", "new", "cells").status == 0
    pip_install("./reid-cells", "site")

    def run(*arguments):
        return python("-m", "reid_core", *arguments, path=tmp_path / "site")

    features = ("-f", "whosv2+cells", "-f", "gfv(cells(grid=true), k=4)")
    assert run("fit", "demo(identities=24)", *features, "-o", "m.reid").returncode == 0
    assert run("gallery", "add", "g.db", SMALL_DEMO, "--model", "m.reid").returncode == 0
    assert json.loads(run("search", "g.db", SMALL_DEMO, "--json").stdout)[0]["identity"] == "0001"

    shutil.rmtree("site")
    gone = reid("search", "g.db", SMALL_DEMO)
    assert gone.status == 2
    assert "needs the plugin cells" in gone.err
    assert "Install reid-cells 0.1.0" in gone.err


@pytest.mark.slow
def test_every_kind_passes_its_own_test_and_they_work_together(reid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in Kind:
        assert reid("plugins", "new", f"my-{kind}", "--kind", kind).status == 0
    pip_install(*tmp_path.glob("reid-my-*"), "site")
    tests = python("-m", "pytest", "-q", *tmp_path.glob("reid-*/tests"), path=tmp_path / "site")
    assert f"{len(Kind)} passed" in tests.stdout, tests.stdout
    arguments = ["-f", "my-encoder(my-descriptor(my-preprocessor, grid=true))", "-m", "my-metric"]
    arguments += ["--reranker", "my-reranker", "-e", "my-evaluator", "--report", "r.html", "--json"]
    run = python("-m", "reid_core", "eval", SMALL_DEMO, *arguments, path=tmp_path / "site")
    assert json.loads(run.stdout or "{}").get("nearest", 0) > 0, run.stderr


@pytest.mark.parametrize("name", ["gog", "../up", "check", "exists"])
def test_a_bad_name_writes_nothing(reid, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reid-exists").mkdir()
    assert reid("plugins", "new", name).status == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["reid-exists"]
