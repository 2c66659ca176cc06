from dataclasses import dataclass
from pathlib import Path

import pytest

from helpers import Mean
from reid_core import InputError
from reid_core.components.hooks import Kind
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import BUILT_IN, Recipe, choose_recipe, load_recipe


def weights(expression):
    branch = Planner().branch(expression)
    return branch.weight, [part.weight for part in branch.parts]


def test_a_weight_on_a_whole_expression_applies_after_the_metric():
    assert weights("2*gog") == (2, [1])
    assert weights("2*(gog+3*whosv2)") == (2, [1, 3])
    assert weights("2*gog(space=all)+whosv2") == (1, [2, 2, 2, 2, 1])


@pytest.mark.parametrize(
    "text", ["gog", "2*GOG(space=Lab)", "(2*gog)+whosv2", "3*(2*gog)", "(2*gog)"]
)
def test_the_resolved_text_means_the_same(text):
    branch = Planner().branch(text)
    assert Planner().branch(branch.text) == branch


def test_set_changes_every_stage_of_that_name():
    branch = Planner(["GOG.Space=hsv"]).branch("gog+gog(space=lab)")
    assert branch.text == "gog(space=hsv)+gog(space=hsv)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gog+whos", "Did you mean whosv2"),
        ("gog(spce=lab)", "Did you mean space"),
        ("gog(space=cmyk)", "one of rgb, lab, hsv, nrng, all, not 'cmyk'"),
        ("gog(lab)", r"by name: gog\(space=\.\.\.\)"),
        ("xqda", "belongs to the metrics"),
        ("gog(whosv2)", "No preprocessor is named 'whosv2'"),
    ],
)
def test_a_wrong_name_gets_the_nearest_right_ones(text, message):
    with pytest.raises(InputError, match=message):
        Planner().branch(text)


@pytest.mark.parametrize("value", ["0", "-1", "true", "tiny", "[1]"])
def test_a_setting_is_held_to_its_type_and_bounds(value):
    with pytest.raises(InputError, match="reg must be a number, above 0"):
        Planner().component(f"xqda(reg={value})", Kind.METRIC)


def test_settings_are_converted_to_their_annotations(declare):
    @dataclass
    class Fussy(Mean):
        table: Path
        sigmas: tuple[float, ...] = (5,)
        K: int | None = None

    declare("metric", "fussy", Fussy)
    built = Planner().component("fussy(table=a/B.mat, sigmas=[1, 2], k=3)", Kind.METRIC).build()
    assert built == Fussy(Path("a/B.mat"), (1.0, 2.0), 3)
    with pytest.raises(InputError, match="needs the setting table"):
        Planner().component("fussy", Kind.METRIC)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_recipes_resolve(name):
    recipe = load_recipe(name.upper())
    assert all(Planner().branch(expression).parts for expression in recipe.features)
    assert Planner().component(recipe.metric, Kind.METRIC)


def test_features_and_metric_replace_the_recipes_own():
    assert choose_recipe("mubariz2018", "gog", None, None) == Recipe(["gog"], "xqda(reg=1e-3)")
    assert choose_recipe("mubariz2018", (), "cosine", None) == Recipe(["gog+whosv2"], "cosine")


def test_a_recipe_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "r.toml").write_bytes(b'\xef\xbb\xbfFeatures = "gog"\r\n\r\nmetric = "cosine"\r\n')
    assert load_recipe(tmp_path / "r.toml") == Recipe(["gog"], "cosine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('features = ["gog"]\nmetrc = "xqda"', "Did you mean metric"),
        ("features = [gog]", "line 1"),
        ("features = [1]", "Expected `str`"),
        ("", "needs features"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "r.toml")


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_recipe_as_other_systems_save_it(tmp_path, encoding, line_end):
    text = 'features = ["gog"]\ndescription = "Café"\n'
    (tmp_path / "r.toml").write_text(text, encoding, newline=line_end)
    assert load_recipe(tmp_path / "r.toml").description == "Café"
