from itertools import combinations

import numpy as np
import pytest

from reid_link.evaluator import LinkScores


def case(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 12, 50)
    found = np.where(rng.random(50) < 0.6, truth, rng.integers(0, 8 + 4 * seed, 50))
    return found, truth, rng.integers(1, 5, 50)


@pytest.mark.parametrize("seed", range(4))
def test_f_scores_follow_their_definitions(seed):
    found, truth, crops = case(seed)
    ours, theirs = np.equal.outer(found, found), np.equal.outer(truth, truth)
    precision, recall = (np.mean((ours & theirs).sum(1) / side.sum(1)) for side in (ours, theirs))
    claimed, true = (
        {pair for pair in combinations(range(50), 2) if side[pair]} for side in (ours, theirs)
    )
    figures = LinkScores().score(found, truth, crops).figures
    assert figures["bcubed_f"] == pytest.approx(200 / (1 / precision + 1 / recall))
    assert figures["pairwise_f"] == pytest.approx(
        200 * len(claimed & true) / (len(claimed) + len(true))
    )
    assert (figures["people"], figures["true_people"]) == (len(set(found)), len(set(truth)))


@pytest.mark.parametrize("seed", range(4))
def test_idf1_is_that_of_motmetrics(seed):
    motmetrics = pytest.importorskip("motmetrics")
    found, truth, crops = case(seed)
    events = motmetrics.MOTAccumulator(auto_id=True)
    for ours, theirs in zip(found.repeat(crops), truth.repeat(crops), strict=True):
        events.update([theirs], [ours], [[0.0]])
    expected = motmetrics.metrics.create().compute(events, metrics=["idf1"])["idf1"].item()
    assert LinkScores().score(found, truth, crops).figures["idf1"] == pytest.approx(100 * expected)
