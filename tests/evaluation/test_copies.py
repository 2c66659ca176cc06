import shutil

import numpy as np
import pytest

import reid_core
from helpers import Mean, write_pictures
from reid_core import InputError
from reid_core.data.dataset import Dataset, Sample, Trial
from reid_core.data.pooling import pool_queries


@pytest.fixture(autouse=True)
def mean(declare):
    declare("descriptor", "mean", Mean)


@pytest.fixture
def data(tmp_path):
    """Unrelated pictures, so that only a copy would be found reliably."""
    places = ("query/{}/q.png", "gallery/{}/a.png", "gallery/{}/b.png")
    write_pictures(tmp_path / "data", [p.format(f"p{who}") for who in range(8) for p in places])
    return tmp_path / "data"


def copy_queries(data):
    for query in data.glob("query/*/q.png"):
        shutil.copy(query, data / "gallery" / query.parent.name / "renamed.png")


def evaluate(data, **options):
    return reid_core.evaluate(data, "mean", "cosine", **options)


def score(data, without=""):
    arrays = reid_core.extract(data, "mean")
    return reid_core.score({name: arrays[name] for name in arrays.keys() - {without}})


@pytest.mark.parametrize(
    "run",
    [evaluate, lambda d: evaluate(d, multi_query=True), score, lambda d: score(d, "digest")],
    ids=["eval", "multi-query", "score", "score without digests"],
)
def test_a_renamed_copy_scores_as_the_same_file_listed_twice_does(data, run):
    def listed(pattern, split):
        return [Sample(str(f), f.parent.name, split=split) for f in sorted(data.glob(pattern))]

    originals = listed("query/*/*", "query") + listed("gallery/*/*", "gallery")
    twice = run(Dataset(originals + listed("query/*/*", "gallery")))
    copy_queries(data)
    copied = run(data)
    assert copied.scores == pytest.approx(twice.scores)
    assert copied.scores["rank1"] < 60
    assert any("copies of another" in note and note.endswith(": 8.") for note in copied.notes)


def test_a_copy_under_another_identity_is_a_wrong_match_and_is_named(data):
    for who in range(8):
        shutil.copy(data / f"query/p{who}/q.png", data / f"gallery/p{(who + 1) % 8}/stray.png")
    result = evaluate(data)
    assert result.scores["rank1"] == 0
    assert any("several identities" in note for note in result.notes)


def test_multi_query_refuses_to_pool_a_copy_of_a_gallery_image(data):
    shutil.copy(data / "gallery/p3/a.png", data / "query/p3/renamed.png")
    with pytest.raises(InputError, match="copies of them"):
        evaluate(data, multi_query=True)


def test_extra_views_may_repeat_the_queries_without_a_note(data, tmp_path):
    def listed(folder, split):
        return [Sample(str(f), f.parent.name, split=split) for f in sorted(folder.glob("*/*"))]

    views = listed(shutil.copytree(data / "query", tmp_path / "views"), None)
    samples = listed(data / "query", "query") + listed(data / "gallery", "gallery")
    result = evaluate(Dataset(samples, query_views=lambda: views), multi_query=True)
    assert result.scores == pytest.approx(evaluate(Dataset(samples)).scores)
    assert not any("copies" in note for note in result.notes)


def test_pools_count_a_picture_once_and_follow_the_camera_rule():
    trial, no_views = Trial(np.arange(0), np.arange(3), np.arange(3, 5)), np.arange(0)
    identities, images = np.zeros(5, int), np.array([0, 1, 1, 1, 2])
    merged, pools = pool_queries(trial, no_views, identities, np.array([0, 0, 0, 0, 1]), images)
    assert (merged.query.tolist(), pools[0].tolist()) == ([0], [0, 1])
    for cameras in ([0, 0, 0, 0, 0], [0, 0, 0, 1, 1], [-1, -1, -1, 0, 1]):
        with pytest.raises(InputError, match="own query"):
            pool_queries(trial, no_views, identities, np.array(cameras), images)


def test_equal_codes_and_perfect_features_are_not_taken_for_copies(rng):
    identity = np.repeat(np.arange(10), 3)
    codes = rng.integers(0, 2, (10, 64))[identity]
    codes[::6, 0] ^= 1
    for features in (codes, rng.normal(size=(10, 8))[identity]):
        result = reid_core.score({"features": features, "identity": identity})
        assert (result.queries, result.scores["rank1"]) == (30, 100)
