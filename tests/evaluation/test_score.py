import numpy as np
import pytest

import reid_core
from helpers import squared
from reid_core import InputError
from reid_core.toolkit.distances import squared_distances


@pytest.fixture
def arrays(rng):
    identity = np.repeat(np.arange(10), 4)
    return {
        "features": rng.normal(size=(10, 8))[identity] + rng.normal(size=(40, 8)),
        "identity": identity,
        "camera": np.tile([0, 1], 20),
        "split": np.tile(["query", "gallery", "gallery", "gallery"], 10),
    }


def test_markets_golden_scores_with_junk_and_distractors(golden):
    z = golden("market_eval")
    # With gallery image g at the g-th unit vector, a query at −row ranks the gallery as that row.
    result = reid_core.score(
        {
            "features": np.r_[-z["dist"], np.eye(140)],
            "identity": np.r_[z["query_ids"], z["gallery_ids"]],
            "camera": np.r_[z["query_cams"], z["gallery_cams"]],
            "split": ["query"] * 20 + ["gallery"] * 140,
        }
    )
    assert result.scores["map"] == pytest.approx(100 * z["map_noninterpolated"], rel=1e-6)
    assert result.curves["cmc"] == pytest.approx(100 * z["cmc"][:50], rel=1e-6)
    assert "junk" in result.notes[0]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_embeddings_are_refused(arrays, value):
    arrays["features"][7, 2] = value
    with pytest.raises(InputError, match="NaN or infinite values in rows 7"):
        reid_core.score(arrays)


@pytest.mark.parametrize("kind", ["zeros", "identical", "orthogonal"])
def test_embeddings_that_carry_no_information_score_nothing(arrays, rng, kind):
    arrays["features"] = {
        "zeros": np.zeros((40, 8)),
        "identical": np.tile(rng.normal(size=333), (40, 1)),
        "orthogonal": np.eye(40) * 0.3,
    }[kind]
    assert reid_core.score(arrays).scores["rank20"] == 0


def test_equal_distances_come_out_equal(rng):
    codes = (rng.integers(0, 2, (300, 77)) / np.float32(77**0.5)).astype(np.float32)
    distances = squared_distances(codes[:50], codes)(slice(None))
    np.testing.assert_allclose(distances, squared(codes[:50], codes), rtol=1e-6)
    assert len(np.unique(distances)) == len(np.unique(np.round(distances * 77)))


@pytest.mark.parametrize("change", [lambda f: f * 1e30, lambda f: f * 1e-30, lambda f: f + 1e3])
def test_scale_and_offset_do_not_matter(arrays, change):
    moved = arrays | {"features": change(arrays["features"])}
    assert reid_core.score(moved).scores == reid_core.score(arrays).scores


def test_labels_may_be_numbers_text_or_bytes(arrays):
    retyped = {
        "Features": arrays["features"],
        "identity": arrays["identity"].astype(float)[:, None],
        "camera": arrays["camera"].astype(str),
        "split": np.char.upper(arrays["split"]).astype(bytes),
    }
    assert reid_core.score(retyped) == reid_core.score(arrays)


def test_without_a_split_each_image_queries_the_others(arrays):
    result = reid_core.score({name: arrays[name] for name in ("features", "identity")})
    assert result.queries == 40
    assert result.scores["rank1"] < 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"identity": np.arange(3)}, "features has 40 rows"),
        ({"features": np.zeros(40)}, "one row for each image"),
        ({"split": ["test"] * 40}, "not test"),
        ({"split": ["query"] * 40}, "no gallery images"),
        ({"identity": np.array([{}] * 40)}, "astype"),
    ],
)
def test_a_bad_file_names_its_fault(arrays, tmp_path, change, message):
    np.savez(tmp_path / "e.npz", **arrays | change)
    with pytest.raises(InputError, match=message):
        reid_core.score(tmp_path / "e.npz")


def test_a_cut_off_file_is_refused(arrays, tmp_path):
    np.savez(path := tmp_path / "e.npz", **arrays)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="not a whole"):
        reid_core.score(path)
