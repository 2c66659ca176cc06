from itertools import combinations

import numpy as np
import pytest

from reid_core import InputError
from reid_core.data.tracks import Visits, in_view_together, spans
from reid_core.data.travel import LOWEST_RATIO, Travel


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_are_those_of_a_literal_search(seed):
    rng = np.random.default_rng(seed)
    views, starts = rng.integers(-1, 3, 80), rng.integers(0, 60, 80).astype(float)
    starts[::11] = np.nan
    ends = starts + rng.integers(0, 9, 80)
    expected = {
        (a, b)
        for a, b in combinations(range(80), 2)
        if views[a] == views[b] >= 0 and starts[a] <= ends[b] and starts[b] <= ends[a]
    }
    found = in_view_together(views, starts, ends)
    assert sorted(tuple(sorted(pair)) for pair in found.tolist()) == sorted(expected)


def test_one_time_for_everything_is_refused():
    with pytest.raises(InputError, match="its own time"):
        in_view_together(np.zeros(3_000, int), np.zeros(3_000), np.zeros(3_000))


def test_a_misfiled_crop_does_not_stretch_its_track():
    tracks, times = np.array([0, 0, 0, 1, 2, 2]), np.array([9_000, 12, 10, np.nan, 5, np.nan])
    np.testing.assert_array_equal(spans(tracks, times, 120), [[10, np.nan, 5], [12, np.nan, 5]])
    np.testing.assert_array_equal(spans(tracks, times)[1], [9_000, np.nan, 5])


@pytest.fixture
def travel(rng):
    """A minute from the door to the hall. The yard's clock is five minutes slow."""
    arrivals = rng.uniform(0, 20_000, (300, 1))
    starts = (arrivals + np.array([0, 60, 90 - 300]) + rng.normal(0, 4, (300, 3))).ravel()
    visits = Visits.named(["door", "hall", "yard"] * 300, starts, starts)
    return Travel.learn(visits, np.arange(300).repeat(3))


def evidence(travel, first, second, gap):
    times = np.array([0, gap], float)
    visits = Visits.named([first, second], times, times)
    return float(travel.evidence(visits, np.array(0), visits, np.array(1)))


def test_the_usual_gap_is_evidence_in_its_own_direction(travel):
    assert evidence(travel, "door", "hall", 60) > 3
    assert evidence(travel, "door", "hall", 60) == evidence(travel, "hall", "door", -60)
    assert evidence(travel, "door", "hall", -60) < 0
    assert evidence(travel, "door", "yard", -210) > 2


def test_no_gap_is_ruled_out(travel):
    lowest = min(evidence(travel, "door", "hall", gap) for gap in np.geomspace(1, 1e9, 200))
    assert np.log(LOWEST_RATIO) - 1e-6 <= lowest < -1


@pytest.mark.parametrize(
    "case", [("door", "roof", 60), ("door", None, 60), ("door", "hall", np.nan)]
)
def test_a_new_camera_or_a_missing_time_says_nothing(travel, case):
    assert evidence(travel, *case) == 0


def test_nothing_is_learned_if_nobody_is_seen_twice():
    visits = Visits.named(["a", "b", "a"], np.arange(3.0), np.arange(3.0))
    assert Travel.learn(visits, np.array([0, -1, -1])) is None
