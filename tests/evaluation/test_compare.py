import numpy as np
import pytest
from scipy.stats import ttest_rel

import reid_core
from helpers import SMALL_DEMO, Mean
from reid_core.contracts import Scores
from reid_core.results import paired_difference


@pytest.fixture
def recipes(tmp_path):
    (tmp_path / "a.toml").write_text('features = "whosv2"\nmetric = "cosine"')
    (tmp_path / "b.toml").write_text('features = "whosv2"\nmetric = "xqda"')
    return tmp_path / "a.toml", tmp_path / "b.toml"


def test_each_recipe_scores_as_it_does_alone(recipes):
    comparison = reid_core.compare(SMALL_DEMO, recipes, trials=3)
    alone = [reid_core.evaluate(SMALL_DEMO, recipe=recipe, trials=3) for recipe in recipes]
    assert list(comparison.results.values()) == alone
    gap = comparison.differences[str(recipes[1])]["map"]
    assert gap.mean == pytest.approx(alone[1].scores["map"] - alone[0].scores["map"])
    assert gap.low < gap.mean < gap.high


def test_recipes_share_their_features(declare, recipes):
    seen = []

    class Counted(Mean):
        def transform(self, images):
            seen.append(len(images))
            return super().transform(images)

    declare("descriptor", "counted", Counted)
    for recipe in recipes:
        recipe.write_text(recipe.read_text().replace("whosv2", "counted"))
    reid_core.compare(SMALL_DEMO, recipes, cache=False)
    assert sum(seen) == 48


def test_the_interval_is_the_paired_t_interval_and_repeats_do_not_narrow_it(rng):
    ours, theirs, people = rng.random(30), rng.random(30), np.arange(30)
    a, b = (Scores({}, 30, rankings={"query": people, "map": v}) for v in (ours, theirs))
    for trials in (1, 10):
        gap = paired_difference([a] * trials, [b] * trials, [people] * trials)["map"]
        assert (gap.low, gap.high) == pytest.approx(ttest_rel(ours, theirs).confidence_interval())


def test_the_table_has_time_width_and_intervals(reid, recipes):
    arguments = ("compare", SMALL_DEMO, "-r", recipes[0], "-r", recipes[1], "--trials", 2)
    assert all(word in reid(*arguments).out for word in ("95%", "width", "seconds", "5,138", " ["))
    assert "re-ranked" in reid(*arguments, "--rerank").out
    assert reid(*arguments, "--json").json[1]["difference"].keys() == {"rank1", "map"}
    assert reid(*arguments[:4]).status == 2
