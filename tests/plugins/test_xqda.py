import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from helpers import labels, people, squared
from reid_core import InputError
from reid_xqda.metric import Xqda


@pytest.mark.parametrize("case", ["wide", "tall"])
def test_matches_the_golden_distances(golden, case):
    z = {name.removeprefix(f"{case}_"): array for name, array in golden("xqda").items()}
    identities = np.r_[z["gal_labels"], z["prob_labels"]]
    cameras = np.repeat([0, 1], [len(z["gal"]), len(z["prob"])])
    xqda = Xqda(reg=1e-3).fit(np.r_[z["gal"], z["prob"]], labels(identities, cameras))
    gallery, probes = xqda.transform(z["test_gal"]), xqda.transform(z["test_prob"])
    assert gallery.shape[1] == z["dims"]
    np.testing.assert_allclose(squared(gallery, probes), z["dist"], rtol=1e-5)


def literal_projection(features, identities, cameras, reg):
    pairs = list(combinations(range(len(features)), 2))
    across = [(i, j) for i, j in pairs if cameras[i] != cameras[j] or cameras[i] < 0]
    several = len(set(cameras) - {-1}) > 1
    if several and any(identities[i] == identities[j] for i, j in across):
        pairs = across

    def covariance(same):
        steps = [
            features[i] - features[j] for i, j in pairs if (identities[i] == identities[j]) == same
        ]
        return np.mean([np.outer(step, step) for step in steps], axis=0)

    ratios, vectors = eigh(covariance(False), covariance(True) + reg * np.eye(features.shape[1]))
    return vectors[:, ratios > 1] * np.sqrt(1 - 1 / ratios[ratios > 1])


@given(st.integers(0, 1000), st.sampled_from([6, 60]), st.integers(-1, 0), st.integers(0, 4))
def test_equals_enumerating_the_pairs_for_any_cameras(seed, width, first_camera, more_cameras):
    rng = np.random.default_rng(seed)
    identities = rng.integers(0, 7, 24)
    cameras = rng.integers(first_camera, first_camera + more_cameras + 1, 24)
    features, test = people(rng, identities, width), rng.normal(size=(5, width)).astype("f4")
    expected = test @ literal_projection(features.astype(float), identities, cameras, 0.1)
    actual = Xqda(reg=0.1).fit(features, labels(identities, cameras)).transform(test)
    np.testing.assert_allclose(squared(actual, actual), squared(expected, expected), rtol=1e-4)


def test_uses_all_pairs_when_nobody_changes_camera(rng):
    identities = np.repeat(np.arange(6), 3)
    features = people(rng, identities, 10)
    named = Xqda(1e-3).fit(features, labels(identities, identities % 2)).transform(features)
    unnamed = Xqda(1e-3).fit(features, labels(identities)).transform(features)
    np.testing.assert_allclose(squared(named, named), squared(unnamed, unnamed), rtol=1e-5)


@pytest.mark.parametrize("width", [100, 700])
def test_the_fast_route_stays_close_to_the_exact_one(rng, width):
    identities = np.repeat(np.arange(60), 8)
    features = people(rng, identities, width, noise=1) / np.float32(width**0.5) + 3
    train = labels(identities[:320], rng.integers(0, 4, 320))
    exact, fast = (
        Xqda(1e-3, solver=solver).fit(features[:320], train).transform(features[320:])
        for solver in ("exact", "fast")
    )
    pairs = np.triu_indices(len(exact), 1)
    assert np.corrcoef(squared(exact, exact)[pairs], squared(fast, fast)[pairs])[0, 1] > 0.99


@pytest.mark.parametrize("solver", ["exact", "fast"])
@pytest.mark.parametrize("width", [5, 80])
@pytest.mark.parametrize("flaw", ["duplicate", "constant", "all constant", "huge", "same rows"])
@pytest.mark.parametrize("count", [2, 6])
def test_degenerate_data_gives_real_finite_distances(rng, solver, width, flaw, count):
    identities = np.repeat(np.arange(count), 2)
    features = people(rng, identities, width)
    match flaw:
        case "duplicate":
            features[:, 1:4] = features[:, :1]
        case "constant":
            features[:, :3] = 7
        case "all constant":
            features[:] = 7
        case "huge":
            features *= 1e7
        case "same rows":
            features[1::2] = features[::2]
    xqda = Xqda(1e-3, solver=solver).fit(features, labels(identities, np.arange(2 * count) % 2))
    embeddings = xqda.transform(features)
    assert embeddings.dtype == np.float32
    assert embeddings.shape[1] >= 1
    assert np.isfinite(embeddings).all()
    assert flaw == "all constant" or squared(embeddings, embeddings).max() > 0


@pytest.mark.parametrize("solver", ["exact", "fast"])
def test_wide_features_never_meet_a_square_matrix(rng, solver):
    identities = np.repeat(np.arange(10), 2)
    features = people(rng, identities, 100_000)
    tracemalloc.start()
    Xqda(1e-3, solver=solver).fit(features, labels(identities))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * features.nbytes


@pytest.mark.parametrize(
    ("identities", "message"), [([0, 0, 0], "two training identities"), ([0, 1, 2], "only one")]
)
def test_says_what_too_little_data_lacks(rng, identities, message):
    with pytest.raises(InputError, match=message):
        Xqda(1e-3).fit(people(rng, identities, 4), labels(identities))
