"""Files that released versions wrote must open for ever. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import reid_core

FORMATS = sorted(file.parent for file in Path(__file__).parent.glob("fixtures/*/recipe.toml"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.mark.parametrize("name", ["site", "stages", "whitened"])
def test_a_model_gives_the_same_embeddings(stored, name):
    with np.load(stored / "embeddings.npz") as saved:
        expected = saved[name]
    actual = reid_core.load_model(stored / f"{name}.reid").embed(stored / "queries")
    np.testing.assert_allclose(actual, expected, atol=0.01 * np.abs(expected).max())


def test_the_gallery_gives_the_same_answers_and_can_still_be_changed(stored, reid):
    expected = json.loads((stored / "answers.json").read_text())
    found = reid("search", stored / "people.db", stored / "queries", "--top", 3, "--json").json
    for answer, old in zip(found, expected, strict=True):
        assert answer["identity"] == old["identity"]
        for match, old_match in zip(answer["matches"], old["matches"], strict=True):
            assert match == old_match | {"distance": pytest.approx(old_match["distance"], 0.01)}
    gallery = reid_core.Gallery(stored / "people.db")
    assert gallery.add(Image.new("RGB", (8, 16)), identity="new").added == 1
    assert gallery.remove("0001") == 2


def test_the_recipe_still_resolves(stored):
    assert reid_core.evaluate("demo(identities=8)", recipe=stored / "recipe.toml", trials=1).queries
