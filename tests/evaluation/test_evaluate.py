import shutil
from dataclasses import replace

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, write_pictures
from reid_core import InputError
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.trials import make_trials
from reid_demo.generator import Demo


def test_the_seed_decides_the_trials():
    first, again, other = (reid_core.evaluate(SMALL_DEMO, "whosv2", seed=s) for s in (0, 0, 1))
    assert first == again
    assert first.scores != other.scores
    assert (first.trials, first.queries) == (10, 240)
    assert first.std["map"] > 0


def test_the_resolved_recipe_repeats_the_run():
    first = reid_core.evaluate(SMALL_DEMO, "gog+2*whosv2", overrides=["gog.space=lab"], trials=1)
    recipe = first.setup["recipe"]
    assert reid_core.evaluate(SMALL_DEMO, recipe["features"], recipe["metric"], trials=1) == first


def test_random_trials_never_share_an_identity_and_a_large_set_gets_one():
    samples = [Sample(str(n), str(n % 601)) for n in range(6000)]
    (trial,), _, notes = make_trials(Dataset(samples), None, 0)
    assert not set(trial.train % 601) & set(trial.query % 601)
    assert len(trial.train) + len(trial.query) == 6000
    assert notes == []


def test_identities_shared_between_training_and_test_are_reported(tmp_path):
    names = [f"train/{p}/{n}.png" for p in ("ann", "bob") for n in (1, 2)]
    write_pictures(
        tmp_path, names + [f"{s}/{p}/{s}.png" for s in ("query", "gallery") for p in ("bob", "cy")]
    )
    notes = reid_core.evaluate(tmp_path, "whosv2").notes
    assert any("share identities" in note and "1 shared: bob" in note for note in notes)


def test_a_copy_of_the_query_in_the_gallery_is_not_its_match(tmp_path):
    write_pictures(tmp_path, ["query/ann/1.png", "query/bob/1.png", "gallery/bob/1.png"])
    shutil.copytree(tmp_path / "query/ann", tmp_path / "gallery/ann")
    result = reid_core.evaluate(tmp_path, "whosv2", "cosine")
    assert (result.queries, result.skipped_queries) == (1, 1)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ann/1.png", "ann/2.png"], "at least two identities"),
        ([f"{p}/1.png" for p in "abcdef"], "each has only one"),
        (["query/a/1.png", "gallery/a/2.png"], "-m cosine"),
        ([f"{p}/{n}.png" for p in "abc" for n in (1, 2)], "-m cosine"),
    ],
)
def test_too_little_data_says_what_is_needed(tmp_path, names, message):
    write_pictures(tmp_path, names)
    with pytest.raises(InputError, match=message):
        reid_core.evaluate(tmp_path, "whosv2", "xqda(reg=1e-3)")


@pytest.mark.parametrize("people", [4, 9])
def test_a_handful_of_people_works_with_the_defaults(people):
    data = f"demo(identities={people}, cameras=2)"
    result = reid_core.evaluate(data)
    assert "too few identities" in result.setup["choices"][0][0]["rule"]
    assert result.scores["map"] >= reid_core.evaluate(data, metric="cosine").scores["map"]


def test_cosine_ignores_training_labels():
    samples = Demo(identities=6).generate().samples
    test = [replace(s, split="query" if s.camera == "1" else "gallery") for s in samples[18:]]
    scores = [
        reid_core.evaluate(
            Dataset(
                [replace(s, split="train", identity=f"t{rng.integers(3)}") for s in samples[:18]]
                + test
            ),
            "whosv2",
            "cosine",
        ).scores
        for rng in map(np.random.default_rng, (0, 1))
    ]
    assert scores[0] == scores[1]


def test_an_override_that_changes_nothing_is_refused():
    with pytest.raises(InputError, match="'gog', which is not in use"):
        reid_core.evaluate(SMALL_DEMO, "whosv2", overrides=["gog.space=lab"])


def test_a_drive_letter_is_never_a_name():
    with pytest.raises(InputError, match=r"C:.*crops does not exist"):
        reid_core.evaluate(r"C:\no\crops")
