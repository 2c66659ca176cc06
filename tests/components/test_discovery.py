import json
import shutil
from pathlib import Path

import pytest

import reid_core
from helpers import SMALL_DEMO, Mean, fake_install, pip_install, python, write_pictures
from reid_core import InputError

EXAMPLE = Path(__file__).parents[2] / "examples" / "reid-stripes"


def test_a_strangers_plugin_installs_with_pip_and_mixes_by_name(tmp_path):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    pip_install(source, site)

    def reid(*arguments):
        return json.loads(python("-m", "reid_core", *arguments, "--json", path=site).stdout)

    assert reid("plugins", "stripes")[0]["distribution"] == "reid-stripes"
    result = reid("eval", SMALL_DEMO, "-f", "gog+stripes(count=4)", "--trials", "1")
    assert result["recipe"]["features"] == ["gog(space=rgb)+stripes(count=4)"]
    assert result["versions"]["reid-stripes"] == "0.1.0"
    assert result["rank1"] > 100 / 6


HOOK = "from reid_core import Component, hookimpl\n@hookimpl\n"
BROKEN = {
    "raises": "raise RuntimeError('boom')",
    "exits": "import sys; sys.exit(3)",
    "misspelt": f"{HOOK}def reid_descriptor(): return []",
    "wrong_value": f"{HOOK}def reid_descriptors(): return ['gog']",
}


def test_broken_plugins_are_reported_and_stop_nothing_else(tmp_path):
    for name, source in BROKEN.items():
        fake_install(tmp_path, name, source)
    fake_install(
        tmp_path, "lazy", f"{HOOK}def reid_datasets(): return [Component('lazy', '', 'gone:X')]"
    )
    write_pictures(tmp_path / "data", [f"{p}/{n}.png" for p in "abcd" for n in (1, 2)])

    run = python(
        "-m", "reid_core", "eval", tmp_path / "data", "-f", "whosv2", "--json", path=tmp_path
    )
    assert json.loads(run.stdout)["queries"] == 40
    assert all(name in run.stderr for name in [*BROKEN, "lazy"])

    run = python("-m", "reid_core", "plugins", "lazy", path=tmp_path)
    assert run.returncode == 1
    assert "lazy from lazy cannot be loaded" in run.stderr
    assert "Traceback" not in run.stderr


def test_two_plugins_with_one_name_are_an_error_only_when_it_is_used(declare):
    declare("descriptor", "GOG", Mean, distribution="rival")
    assert reid_core.extract(SMALL_DEMO, "whosv2")["features"].shape == (48, 5138)
    with pytest.raises(InputError, match=r"reid-core .* and rival"):
        reid_core.extract(SMALL_DEMO, "gog")


@pytest.mark.parametrize("command", ["--help", "plugins", "plugins --json", "eval --help"])
def test_help_and_listing_import_no_numerical_library(command):
    run = python("-X", "importtime", "-m", "reid_core", *command.split())
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()
    }
    assert run.returncode == 0
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "scipy", "sklearn", "torch"}
