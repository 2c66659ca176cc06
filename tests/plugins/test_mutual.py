from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.sparse import csr_array

from reid_core.contracts import Sightings
from reid_core.data.tracks import Visits
from reid_core.models.sightings import broken_promise
from reid_core.toolkit.arrays import unit_rows
from reid_link.evaluator import LinkScores
from reid_mutual import candidates, linker, metric
from reid_mutual.linker import Mutual
from reid_mutual.merging import forbidding, merge


def site(rng, sightings, noise=0.6, width=64, cast=1.0):
    """`sightings` says how often each person is seen. Each camera adds its cast to everybody."""
    truth = np.arange(len(sightings)).repeat(sightings)
    steps = np.concatenate([np.arange(count) for count in sightings])
    vectors = rng.normal(size=(len(sightings), width))[truth]
    vectors += rng.normal(0, noise, vectors.shape) + rng.normal(0, cast, (4, width))[steps % 4]
    starts = 30.0 * truth + 70 * steps + rng.normal(0, 5, len(truth))
    visits = Visits.named([f"c{step % 4}" for step in steps], starts, starts + 3)
    each, nobody = np.arange(len(truth)), np.zeros(len(truth), bool)
    given = Sightings(vectors.astype("f"), each, visits, each, nobody, np.empty((0, 2), int))
    return given, truth


def figures(given, truth):
    return LinkScores().score(Mutual().link(given).people, truth, np.ones(len(truth))).figures


@pytest.mark.parametrize("seen", [2, 3, 7, 25, 150])
def test_it_needs_no_telling_how_often_people_are_seen(rng, seen):
    scores = figures(*site(rng, [seen] * max(420 // seen, 8)))
    assert scores["bcubed_f"] > 95
    assert scores["people"] == pytest.approx(scores["true_people"], rel=0.1)


def test_two_cameras_are_enough(rng):
    given, truth = site(rng, [12] * 30, cast=0)
    visits = Visits.named(["in", "out"] * 180, given.visits.starts, given.visits.ends)
    assert figures(replace(given, visits=visits), truth)["bcubed_f"] > 95


def test_staff_keep_to_what_is_known_and_leave_visitors_alone(rng):
    given, truth = site(rng, [120] * 8 + [1] * 100)
    given = replace(given, apart=np.array([[5, 90]]), settled=np.isin(given.groups, [130, 200]))
    links = Mutual().link(given)
    assert broken_promise(given, links) is None
    assert LinkScores().score(links.people, truth, np.ones(len(truth))).figures["bcubed_f"] > 90
    assert len(np.unique(links.people[-100:])) > 85


def test_strangers_stay_apart(rng):
    assert figures(*site(rng, [1] * 300))["people"] >= 297


def test_regulars_do_not_swallow_visitors(rng):
    assert figures(*site(rng, [8] * 30 + [1] * 150))["bcubed_f"] > 90


def test_later_rounds_do_not_merge_lookalikes_that_good_embeddings_tell_apart(rng, monkeypatch):
    monkeypatch.setattr(linker, "MEMORISED", 0)  # As on a large site.
    given, truth = site(rng, rng.integers(2, 9, 120), noise=0.9, width=256)
    uniforms = rng.normal(0, 1.4, (40, 256)).astype("f")[truth % 40]
    assert figures(replace(given, vectors=given.vectors + uniforms), truth)["bcubed_f"] > 95


def test_times_help_where_looks_are_not_enough(rng):
    given, truth = site(rng, [6] * 100, noise=1.15)
    unknown = np.full(len(truth), np.nan)
    untimed = replace(given, visits=replace(given.visits, starts=unknown, ends=unknown))
    assert figures(given, truth)["bcubed_f"] > figures(untimed, truth)["bcubed_f"] + 2


def test_wrong_links_are_less_confident(rng):
    given, truth = site(rng, [6] * 100, noise=1.3)
    links = Mutual().link(given)
    company = np.equal.outer(links.people, links.people) & ~np.eye(len(truth), dtype=bool)
    joined = company.any(axis=1)
    right = (company & np.equal.outer(truth, truth)).sum(1) >= company.sum(1) / 2
    confidences = links.confidences
    assert confidences[joined & right].mean() > confidences[joined & ~right].mean() + 0.1


def test_merging_stops_at_a_forbidden_pair_anywhere_in_the_groups():
    chain = csr_array(np.eye(3) + 0.9 * np.eye(3, k=1) + 0.9 * np.eye(3, k=-1))
    each, nobody = np.arange(3), np.zeros(3, bool)
    assert merge(chain, each, nobody, 0.2).tolist() == [0, 0, 0]
    assert merge(chain + forbidding(np.array([[0, 2]]), 3), each, nobody, 0.2).tolist() == [0, 0, 1]
    assert merge(chain, each, np.array([True, False, True]), 0.2).tolist() == [0, 0, 1]


def test_the_metric_solves_its_eigenproblem(rng):
    given, truth = site(rng, [5] * 40, width=12)
    space = metric.Space(given.vectors, given.tracks, given.visits.cameras)
    crops, variances = space.crops.astype(float), space.variances.astype(float)
    residuals = crops - crops.reshape(40, 5, -1).mean(axis=1).repeat(5, axis=0)
    guess = metric.GUESS * np.diag(np.sqrt(variances * variances.mean()))
    within = (residuals.T @ residuals + guess) / (160 + metric.GUESS)
    within += metric.RIDGE * variances.mean() * np.eye(12)
    ratios, axes = eigh(within, crops.T @ crops / len(crops))
    expected = unit_rows(crops @ axes * np.sqrt((1 - ratios).clip(0.02) / ratios))
    learned = space.learn(truth)
    np.testing.assert_allclose(learned @ learned.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize("timed", [False, True])
def test_cells_find_nearly_what_an_exact_search_does(rng, monkeypatch, timed):
    given, truth = site(rng, [4] * 500, width=32, cast=0)
    embeddings = unit_rows(given.vectors)
    starts = given.visits.starts if timed else np.full(len(truth), np.nan)
    exact, _ = candidates.find(embeddings, starts)
    for name, value in {"CELL": 40, "EXACT": 640, "PERIOD": 100}.items():
        monkeypatch.setattr(candidates, name, value)
    found, similarities = candidates.find(embeddings, starts)
    np.testing.assert_allclose(similarities, np.matvec(embeddings[found], embeddings), atol=1e-5)
    assert all(len({track, *row}) == len(row) + 1 for track, row in enumerate(found.tolist()))
    hits = [(truth[each[:, :3]] == truth[:, None]).mean() for each in (found, exact)]
    assert hits[0] > 0.97 * hits[1]
