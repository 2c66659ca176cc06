import time

import numpy as np
import pytest

import reid_core
from reid_core.components import provenance
from reid_core.models import recalling
from reid_subspace.learner import Learner

DEMO = "demo(identities=64, cameras=2, images=1)"


@pytest.fixture
def fits(monkeypatch):
    """Lists the width of every fit of a subspace metric, however small."""
    widths, fit = [], Learner.fit

    def counted(self, features, *others):
        widths.append(features.shape[1])
        return fit(self, features, *others)

    monkeypatch.setattr(Learner, "fit", counted)
    monkeypatch.setattr(recalling, "MIN_IMAGES", 0)
    monkeypatch.setattr(provenance, "_STARTED", time.time_ns())
    return widths


def test_a_recalled_fit_is_the_same_model(fits):
    first, second = (reid_core.fit(DEMO, "whosv2", "xqda(stripes=2)") for _ in range(2))
    assert len(fits) == 1
    assert first.id == second.id


def test_a_branch_is_shared_with_other_recipes(fits):
    reid_core.evaluate(DEMO, "whosv2", trials=1)
    both = reid_core.evaluate(DEMO, ["2*whosv2", "lomo"], trials=1)
    assert fits == [5138, 26960]
    assert both == reid_core.evaluate(DEMO, ["2*whosv2", "lomo"], trials=1, cache=False)


@pytest.mark.parametrize(
    "change",
    [
        {"features": "2*whosv2+lomo"},
        {"features": "whosv2(mask=gaussian)+lomo"},
        {"metric": "xqda(dims=5)"},
        {"data": "demo(identities=64, cameras=2, images=1, seed=1)"},
        {"seed": 1},
    ],
)
def test_whatever_decides_a_fit_is_in_its_key(fits, change):
    usual = {"data": DEMO, "features": "whosv2+lomo", "metric": "xqda", "trials": 1}
    reid_core.evaluate(**usual)
    reid_core.evaluate(**usual | change)
    assert len(fits) == 2


def test_a_metric_that_hides_what_it_learns_is_fitted_each_time(fits, declare):
    class Hiding:
        def __init__(self):
            self.scale = 1

        def fit(self, features, labels):
            self.scale = 1 / (features.std(axis=0) + np.float32(1e-4))
            return self

        def transform(self, features):
            return features * self.scale

    Hiding.__module__ = "helpers"
    declare("metric", "hiding", Hiding)
    first, second = (reid_core.evaluate(DEMO, "whosv2", "hiding", trials=1) for _ in range(2))
    assert first == second
