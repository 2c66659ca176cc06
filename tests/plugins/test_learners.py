"""kissme, nfst, and what they share with xqda: tuning, stripes, the kernel and streaming."""

from itertools import combinations

import numpy as np
import pytest

from helpers import labels, people, squared
from reid_cosine.metric import Cosine
from reid_kissme.metric import Kissme
from reid_nfst.metric import Nfst
from reid_subspace import learner, problems, spaces, tuning
from reid_subspace.pairs import Pairs
from reid_xqda.metric import Xqda


def rank1(embeddings, identities):
    distances = squared(embeddings, embeddings) + np.diag(np.full(len(identities), np.inf))
    return np.mean(identities[distances.argmin(axis=1)] == identities)


@pytest.fixture
def task(rng):
    """Makes a fit-and-score function, on people whom a few strong nuisance directions hide."""

    def make(trained, each=4, width=300):
        identities = np.repeat(np.arange(trained + 60), each)
        nuisance = rng.normal(size=(len(identities), 6)) @ rng.normal(size=(6, width))
        signal = people(rng, identities, 20, noise=0.4) @ rng.normal(size=(20, width))
        features = signal + 3 * nuisance + 3 * rng.normal(size=signal.shape)
        features = (features / np.linalg.norm(features, axis=1, keepdims=True)).astype("f4")
        cut = trained * each

        def score(metric, **extra):
            if hasattr(metric, "fit"):
                metric.fit(features[:cut], labels(identities[:cut], np.arange(cut) % 2), **extra)
            return rank1(metric.transform(features[cut:]), identities[cut:])

        return score

    return make


def test_kissme_is_the_difference_of_inverse_covariances(rng):
    identities, cameras = np.repeat(np.arange(20), 2), np.arange(40) % 2
    features = people(rng, identities, 5)
    features[:, 4] = rng.normal(size=40)
    steps = {True: [], False: []}
    for i, j in combinations(range(40), 2):
        if cameras[i] != cameras[j]:
            steps[identities[i] == identities[j]].append(features[i] - features[j])
    same, different = (np.linalg.inv(np.float64(s).T @ s / len(s)) for s in steps.values())
    values, vectors = np.linalg.eigh(same - different)
    expected = features @ vectors * np.sqrt(values.clip(0))
    actual = Kissme(1e-9, dims=5).fit(features, labels(identities, cameras)).transform(features)
    np.testing.assert_allclose(squared(actual, actual), squared(expected, expected), 1e-3, 1e-4)


def test_nfst_projects_onto_the_null_space_of_the_within_person_scatter(rng):
    identities = np.repeat(np.arange(6), 3)
    features, test = people(rng, identities, 50), rng.normal(size=(8, 50)).astype("f4")
    centred = features.astype(float) - features.mean(axis=0, dtype=float)
    span = np.linalg.svd(centred)[2][:17].T
    within = centred - centred.reshape(6, 3, 50).mean(axis=1).repeat(3, axis=0)
    expected = test @ span @ np.linalg.svd(within @ span)[2][-5:].T
    actual = Nfst(1e-6).fit(features, labels(identities)).transform(test)
    np.testing.assert_allclose(squared(actual, actual), squared(expected, expected), 1e-2, 1e-3)


@pytest.mark.parametrize("kind", [Xqda, Nfst])
def test_the_kernel_separates_what_no_linear_map_can(rng, kind):
    identities = np.repeat(np.arange(4), 150)
    directions = rng.normal(size=(600, 3))
    shells = (
        directions / np.linalg.norm(directions, axis=1, keepdims=True) * (1 + identities)[:, None]
    )
    noisy = np.hstack([shells, rng.normal(size=(600, 2))]).astype("f4")
    scores = {}
    for kernel in ("linear", "rbf"):
        metric = kind(1e-3, kernel=kernel, landmarks=100).fit(noisy[::2], labels(identities[::2]))
        scores[kernel] = rank1(metric.transform(noisy[1::2]), identities[1::2])
    assert len(metric.landmarks_) == 100
    assert scores["rbf"] > max(0.9, scores["linear"] + 0.1)


@pytest.mark.parametrize("kind", [Xqda, Nfst, Kissme])
def test_tuning_comes_close_to_the_best_fixed_regulariser(task, kind):
    score, tuned = task(80), kind()
    fixed = [score(kind(reg)) for reg in (1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 10)]
    assert score(tuned) > max(fixed) - 0.03
    assert max(fixed) > min(fixed) + 0.1
    assert tuned.choices_.keys() == {"reg", "unit", "validation_map"}


@pytest.mark.parametrize("trained", [1, 3, 10, 29, 30, 60])
def test_the_default_never_does_worse_than_cosine(task, trained):
    score = task(trained)
    assert score(Xqda()) >= score(Cosine())


def test_with_one_image_each_the_default_is_cosine(rng):
    features = people(rng, np.arange(50), 8)
    actual = Xqda().fit(features, labels(np.arange(50))).transform(features)
    np.testing.assert_allclose(actual, Cosine().transform(features), atol=1e-6)


def test_tuning_reuses_the_gram_matrix(task, monkeypatch):
    calls, original = [], spaces.centred_gram
    for module in (spaces, tuning):
        monkeypatch.setattr(module, "centred_gram", lambda *a: calls.append(1) or original(*a))
    task(40)(Xqda())
    assert len(calls) == 1


def test_tuning_validates_only_on_unseen_rows(rng):
    identities = np.repeat(np.arange(60), 4)
    features = people(rng, identities, 40, noise=0.05)  # As if a network had memorised them.
    features[200:] = people(rng, identities[:40], 40, noise=3)
    honest = Xqda().fit(features, labels(identities), unseen=np.arange(200, 240))
    assert honest.choices_.get("validation_map", 0) < 60


@pytest.mark.parametrize("count", [10, 60], ids=["whitened", "tuned"])
def test_a_stage_trained_on_few_images_counts_for_less(rng, monkeypatch, count):
    identities = np.repeat(np.arange(count), 4)
    features, unseen = people(rng, identities, 40, noise=1), np.flatnonzero(identities < 8)

    def distances(trusted, **given):
        monkeypatch.setattr(learner, "TRUSTED_IMAGES", trusted)
        embeddings = Xqda().fit(features, labels(identities), **given).transform(features)
        return squared(embeddings[:9], embeddings[9:])

    enough = len(features)
    full = distances(enough, unseen=unseen)
    np.testing.assert_allclose(distances(16 * enough, unseen=unseen), full / 4, 1e-3)
    np.testing.assert_array_equal(distances(enough // 2, unseen=unseen), full)
    np.testing.assert_array_equal(distances(16 * enough), distances(enough))


def test_cosine_is_used_and_weighted_if_it_validates_better(rng, monkeypatch):
    monkeypatch.setattr(learner, "TRUSTED_IMAGES", 240)
    identities = np.repeat(np.arange(60), 4)
    features = people(rng, identities, 400, noise=1.5)
    features[:200, 200:] = features[200:, :200] = 0  # Training says nothing of the unseen people.
    metric = Xqda().fit(features, labels(identities), unseen=np.arange(200, 240))
    assert metric.choices_["rule"].startswith("cosine")
    gain = metric.blocks_[0]["gain"]
    assert gain > 1
    np.testing.assert_allclose(
        metric.transform(features), gain * Cosine().transform(features), 1e-5
    )


def test_cosine_on_a_networks_features_keeps_to_dims_given_enough_images(rng, monkeypatch):
    identities = np.repeat(np.arange(60), 4)
    signal = people(rng, identities, 16, noise=0.5)
    signal[:200, 8:] = signal[200:, :8] = 0
    features = signal @ np.linalg.qr(rng.normal(size=(400, 16)))[0].T.astype("f4")
    metric = Xqda(dims=16).fit(features, labels(identities), unseen=np.arange(200, 240))
    assert metric.transform(features).shape == (240, 400)
    monkeypatch.setattr(learner, "AXES_IMAGES", 240)
    metric.fit(features, labels(identities), unseen=np.arange(200, 240))
    assert metric.choices_["rule"].startswith("cosine")
    short, whole = metric.transform(features), Cosine().transform(features)
    assert short.shape == (240, 16)
    gain = metric.blocks_[0]["gain"]
    np.testing.assert_allclose(short @ short.T / gain**2, whole @ whole.T, atol=1e-4)


def test_stripes_add_a_block_for_each_height_and_ignore_unplaced_columns(task):
    heights = np.r_[np.repeat([0.25, 0.5, 0.75], 90), np.full(30, np.nan)]
    metric = Xqda(stripes=3, dims=16)
    assert task(80)(metric, heights=heights) > 0.8
    whole, *stripes = metric.blocks_
    assert whole["projection"].shape == (300, 16)
    np.testing.assert_array_equal([s["columns"] for s in stripes], np.arange(270).reshape(3, 90))


def test_very_many_images_never_meet_a_gram_matrix_of_them_all(task, monkeypatch):
    score = task(100, width=500)
    exact = score(Xqda(1e-3))
    for name, value in (("MAX_GRAM", 300), ("PCA_IMAGES", 200), ("PCA_WIDTH", 60)):
        monkeypatch.setattr(problems, name, value)
    monkeypatch.setattr(spaces, "centred_gram", None)
    assert score(Xqda(1e-3)) > exact - 0.03


def test_reduced_stripes_give_the_same_distances_if_pca_loses_nothing(rng, monkeypatch):
    identities = np.arange(400) // 4
    parts = [people(rng, identities, 10) @ rng.normal(size=(10, 40)) for _ in range(3)]
    features, heights = np.hstack(parts, dtype="f4"), np.repeat([0.25, 0.5, 0.75], 40)

    def distances():
        fitted = Xqda(0.1, stripes=3).fit(features, labels(identities), heights=heights)
        assert len(fitted.blocks_) == 4
        return squared(*[fitted.transform(features[:30])] * 2)

    expected = distances()
    for name, value in (("MAX_GRAM", 300), ("PCA_WIDTH", 60), ("STRIPE_WIDTH", 15)):
        monkeypatch.setattr(problems, name, value)
    np.testing.assert_allclose(distances(), expected, rtol=0.01, atol=1e-4)


def test_a_folded_cosine_stays_close_to_the_true_one(rng):
    features = people(rng, np.repeat(np.arange(5), 2), 20_000)
    true, folded = Cosine().transform(features), Cosine(dims=2048).transform(features)
    assert folded.shape == (10, 2048)
    np.testing.assert_allclose(folded @ folded.T, true @ true.T, atol=0.08)


def test_columns_is_a_fit_on_the_features_that_vary_most(rng):
    identities = np.arange(160) // 4
    features, known = people(rng, identities, 60), labels(identities)
    heights, loud = np.linspace(0, 1, 60, dtype="f4"), np.arange(60) % 3 > 0
    features[:, ~loud] *= 0.01
    pruned = Xqda(reg=0.1, stripes=3, columns=40).fit(features, known, heights=heights)
    plain = Xqda(reg=0.1, stripes=3).fit(features[:, loud].copy(), known, heights=heights[loud])
    actual, expected = pruned.transform(features), plain.transform(features[:, loud])
    np.testing.assert_allclose(squared(actual, actual), squared(expected, expected), atol=1e-4)


def test_a_lone_wide_row_is_embedded_as_it_is_in_a_batch(rng, monkeypatch):
    monkeypatch.setattr("reid_subspace.learner.WIDE", 10)
    identities = np.arange(80) // 4
    features, heights = people(rng, identities, 30), np.linspace(0, 1, 30, dtype="f4")
    metric = Xqda(0.1, stripes=3).fit(features, labels(identities), heights=heights)
    alone, together = metric.transform(features[:1]), metric.transform(features)
    np.testing.assert_allclose(alone, together[:1], atol=1e-5)


@pytest.mark.parametrize("dims", [1, 7, 8])
def test_rounding_barely_moves_embeddings_whatever_the_batch(rng, dims):
    identities = np.arange(160) // 4
    features, heights = people(rng, identities, 75), np.linspace(0, 1, 75, dtype="f4")
    exact, rounded = (
        Xqda(reg=0.1, dims=dims, stripes=3, columns=70, rounded=choice)
        .fit(features, labels(identities), heights=heights)
        .transform
        for choice in (False, True)
    )
    whole = rounded(features)
    assert 0 < np.linalg.norm(whole - exact(features)) < 0.01 * np.linalg.norm(whole)
    for count in (1, 5):
        np.testing.assert_allclose(rounded(features[:count]), whole[:count], atol=1e-5)
    with pytest.raises(IndexError):
        rounded(features[:1, :60])


def test_a_rounded_projection_refuses_the_wrong_width(rng):
    identities = np.arange(40) // 4
    features = people(rng, identities, 12)
    metric = Xqda(reg=0.1, rounded=True).fit(features, labels(identities))
    with pytest.raises(ValueError, match="wrong number"):
        metric.transform(features[:1, :8])


@pytest.mark.parametrize("copies", [0, 60])
@pytest.mark.parametrize("step", [-tuning.MAX_STEPS, 0, tuning.MAX_STEPS])
def test_single_precision_gives_the_distances_of_double(rng, step, copies):
    identities = np.arange(160) // 2
    features = people(rng, identities, 400)
    features[:copies] = features[0]
    pairs, embeddings = Pairs(labels(identities, np.arange(160) % 2)), []
    for rough in (True, False):
        problem = problems.Problem(features, exact=True, rough=rough)
        reg = tuning.USUAL_REG * tuning.STEP**step * problem.variance
        directions = Xqda().directions(problem.space, pairs, reg, None)
        assert directions.dtype == (np.float32 if rough else np.float64)
        embeddings.append(features @ problem.projection(directions, normalise=True))
    single, double = (squared(each, each) for each in embeddings)
    np.testing.assert_allclose(single, double, atol=0.02 * double.mean())


@pytest.mark.parametrize("width", [20, 400])
def test_normalised_embeddings_are_one_long_even_off_centre(rng, width):
    identities = np.arange(160) // 4
    features = people(rng, identities, width) + 3
    problem = problems.Problem(features, exact=True, rough=True)
    directions = Xqda().directions(problem.space, Pairs(labels(identities)), 0.1, None)
    embeddings = features @ problem.projection(directions, normalise=True)
    assert tuning.typical_length(embeddings) == pytest.approx(1, abs=1e-3)
