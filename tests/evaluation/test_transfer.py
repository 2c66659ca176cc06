from dataclasses import replace

import pytest

import reid_core
from helpers import SMALL_DEMO
from reid_core import InputError
from reid_core.data.dataset import Dataset
from reid_demo.generator import Demo

SOURCE = "demo(identities=10, cameras=2, images=2, seed=1)"
METHOD = {"features": "whosv2", "metric": "xqda(reg=0.1)"}


def target(name):
    """Half of its people train, under the identities that `name` makes of theirs."""
    return Dataset(
        [
            replace(s, split="train", identity=name(s.identity))
            if int(s.identity) % 2
            else replace(s, split="query" if s.camera.endswith("1") else "gallery")
            for s in Demo(16, cameras=2, images=2).generate().samples
        ]
    )


def test_it_scores_as_a_model_fitted_on_the_other_set_does():
    model = reid_core.fit(SOURCE, **METHOD, calibrate=False)
    expected = reid_core.evaluate(SMALL_DEMO, model=model, trials=3)
    crossed = reid_core.evaluate(SMALL_DEMO, **METHOD, train_on=SOURCE, trials=3)
    assert crossed.scores == pytest.approx(expected.scores)
    assert "trained on demo(" in crossed.setup["protocol"]
    grid = reid_core.compare([SMALL_DEMO, SOURCE], **METHOD, train_on=SOURCE, trials=3)
    assert grid.cells[0].result == crossed
    assert "of the test images" in grid.cells[1].error


def test_adapting_fits_on_both_sets_and_never_sees_the_second_ones_identities(declare):
    fits = []

    class Spy:
        def fit(self, features, labels):
            fits.append(labels.identities.tolist())

        def transform(self, features):
            return features

    declare("metric", "spy", Spy)
    for name in (str, lambda _: "anybody", lambda _: None):
        reid_core.evaluate(target(name), "whosv2", "spy", train_on=SOURCE, adapt=True)
    own, borrowed = fits[0][:32], fits[0][32:]
    assert fits == [fits[0]] * 3
    assert (len(borrowed), len(set(borrowed)), set(own) & set(borrowed)) == (40, 10, set())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adapt": True}, "needs --train-on"),
        ({"train_on": SOURCE, "no_labels": True}, "use --adapt"),
        ({"train_on": target(lambda _: None)}, "needs identities"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        reid_core.evaluate(SMALL_DEMO, **METHOD, **options)
