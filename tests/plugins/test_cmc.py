import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from helpers import labels
from reid_cmc.evaluator import Cmc
from reid_core import InputError


def evaluate(distances, query, gallery, /, **settings):
    matrix = np.asarray(distances, np.float32)
    return Cmc(**settings).evaluate(matrix.__getitem__, query, gallery, np.random.default_rng(0))


def queries(identities, cameras=None):
    return labels(identities, cameras, first_image=1000)


def test_matches_markets_own_scoring(golden):
    z = golden("market_eval")
    kept = z["gallery_ids"] != -1
    gallery = labels(z["gallery_ids"][kept], z["gallery_cams"][kept])
    scores = evaluate(z["dist"][:, kept], queries(z["query_ids"], z["query_cams"]), gallery)
    np.testing.assert_allclose(scores.curves["cmc"], 100 * z["cmc"][:50], rtol=1e-6)
    assert scores.figures["map"] == pytest.approx(100 * z["map_noninterpolated"], rel=1e-6)
    assert scores.figures["map_trapezoid"] == pytest.approx(100 * z["map_trapezoid"], rel=1e-6)


def test_a_ranking_checked_by_hand():
    scores = evaluate([[1, 2, 3, 4, 5]], queries([0]), labels([1, 0, 2, 3, 0]))
    assert scores.figures == pytest.approx(
        {
            "rank1": 0,
            "rank5": 100,
            "rank10": 100,
            "rank20": 100,
            "map": 100 * (1 / 2 + 2 / 5) / 2,
            "map_trapezoid": 100 * ((0 + 1 / 2) / 2 + (1 / 4 + 2 / 5) / 2) / 2,
            "minp": 100 * 2 / 5,
        }
    )


@pytest.mark.parametrize("gallery", ["multi", "single"])
def test_ties_never_favour_the_right_answer(gallery):
    scores = evaluate(np.ones((3, 3)), queries([0, 1, 2]), labels([0, 1, 2]), gallery=gallery)
    assert scores.figures["rank1"] == 0
    assert scores.figures["map"] == pytest.approx(100 / 3)


@pytest.mark.parametrize("gallery", ["multi", "single"])
def test_cmc_never_falls_when_the_camera_rule_shortens_the_gallery(gallery):
    scores = evaluate(
        [[0.1, 0.2, 0.3]], queries([0], [0]), labels([0, 0, 1], [0, 1, 1]), gallery=gallery
    )
    assert (scores.curves["cmc"] == 100).all()


@pytest.mark.parametrize("gallery", ["multi", "single"])
@pytest.mark.parametrize(("cameras", "expected"), [([0, 2, 1], 1 / 2), ([0, 0, 0], 1 / 3)])
def test_the_querys_whole_camera_can_be_dropped_unless_it_is_the_only_one(
    gallery, cameras, expected
):
    sides = queries([0], [0]), labels([1, 2, 0], cameras)
    scores = evaluate([[1, 2, 3]], *sides, gallery=gallery, own_camera="drop")
    assert scores.figures["map"] == pytest.approx(100 * expected)


def test_other_people_from_the_querys_camera_stay():
    scores = evaluate([[0.1, 0.2]], queries([0], [0]), labels([1, 0], [0, 1]))
    assert scores.figures["rank1"] == 0


def test_queries_without_a_match_are_counted_not_scored():
    scores = evaluate([[1, 2]] * 3, queries([0, 1, 9], [0, 1, 0]), labels([0, 1], [1, 1]))
    assert (scores.queries, scores.skipped_queries, scores.figures["rank1"]) == (1, 2, 100)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (queries([7, 8], [0, 1]), "no shared identities"),
        (queries([0, 1], [0, 1]), "camera rule removed them all"),
        (labels([0, 1], [0, 1]), "only image is the query itself"),
    ],
)
def test_says_why_no_query_is_left(query, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(np.ones((2, 2)), query, labels([0, 1], [0, 1]))


@pytest.mark.parametrize(("cameras", "note"), [(None, "No cameras"), ([3] * 4, "one camera")])
def test_without_two_cameras_only_the_query_itself_is_excluded(cameras, note):
    everyone = labels([0, 0, 1, 1], cameras)
    positions = np.array([0, 1, 1.5, 5])
    scores = evaluate(np.abs(positions[:, None] - positions), everyone, everyone)
    assert (scores.queries, scores.figures["rank1"]) == (4, 50)
    assert note in scores.notes[0]
    assert "only the query image itself" in scores.notes[0]


@given(st.integers(0, 10_000))
def test_equals_sorting_with_wrong_images_first(seed):
    rng = np.random.default_rng(seed)
    query = queries(rng.integers(0, 4, 5), [0, 1, 2, 0, 1])
    gallery = labels(rng.integers(0, 5, 14), rng.integers(0, 3, 14))
    distances = rng.integers(0, 6, (5, 14))
    firsts, precisions = [], []
    for row, identity, camera in zip(distances, query.identities, query.cameras, strict=True):
        right = gallery.identities == identity
        kept = ~(right & (gallery.cameras == camera))
        ranks = [
            p
            for p, (_, hit) in enumerate(sorted(zip(row[kept], right[kept], strict=True)), 1)
            if hit
        ]
        if ranks:
            firsts.append(ranks[0])
            precisions.append(np.mean([k / p for k, p in enumerate(ranks, 1)]))
    assume(firsts)
    scores = evaluate(distances, query, gallery)
    assert scores.figures["map"] == pytest.approx(100 * np.mean(precisions))
    assert scores.curves["cmc"] == pytest.approx(
        [100 * np.mean(np.array(firsts) <= k) for k in range(1, 51)]
    )


def test_single_shot_draws_one_image_of_each_identity():
    # The match wins unless the nearer of the rival's two images is drawn.
    scores = evaluate([[2, 1, 3]], queries([0]), labels([0, 1, 1]), gallery="single", draws=1000)
    assert scores.figures["rank1"] == pytest.approx(50, abs=5)
    assert scores.curves["cmc"][1] == 100


def test_single_shot_does_not_query_with_the_drawn_image():
    # Each draw has one probe of identity 0, always right, and three of identity 1, always wrong.
    everyone = labels([0, 0, 1, 1, 1, 1])
    scores = evaluate(np.tile(everyone.identities, (6, 1)), everyone, everyone, gallery="single")
    assert scores.figures["rank1"] == 25
