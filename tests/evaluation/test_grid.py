import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, Mean, write_demo
from reid_core import InputError
from reid_core.evaluation.experiment import Experiment
from reid_core.evaluation.lineup import name_data, name_methods
from reid_core.results import OPTIMISTIC

OTHER_DEMO = "demo(identities=10, cameras=2, images=2, seed=1)"
SETS = {"a": SMALL_DEMO, "b": OTHER_DEMO}


@pytest.fixture
def runs(monkeypatch):
    """The metric of each cell that is really run."""
    seen, run = [], Experiment.run

    def counted(self, contender, extractor):
        seen.append(contender.pipeline.metric.entry.name)
        return run(self, contender, extractor)

    monkeypatch.setattr(Experiment, "run", counted)
    return seen


def test_each_cell_scores_as_it_does_alone():
    options = {"trials": 2, "features": "whosv2"}
    grid = reid_core.compare(SETS, tries=["cosine", "xqda"], sweep="xqda.reg=0.1,1", **options)
    metrics = ["cosine", "xqda(reg=0.1)", "xqda(reg=1)"]
    alone = [reid_core.evaluate(d, metric=m, **options) for d in SETS.values() for m in metrics]
    assert [cell.result.scores for cell in grid.cells] == [result.scores for result in alone]
    assert list(grid.differences) == [f"{d}: xqda, xqda.reg={v}" for d in SETS for v in (0.1, 1)]
    gap = grid.cells[5].differences["map"].mean
    assert gap == pytest.approx(alone[5].scores["map"] - alone[3].scores["map"])
    assert [OPTIMISTIC in cell.result.notes for cell in grid.cells[:3]] == [False, True, True]


def test_an_interrupted_grid_resumes(runs, monkeypatch):
    options = {"features": "whosv2", "tries": ["cosine", "nfst", "xqda"], "trials": 2}
    expected = reid_core.compare(SMALL_DEMO, **options, cache=False)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("reid_xqda.metric.Xqda.fit", interrupt)
        with pytest.raises(KeyboardInterrupt):
            reid_core.compare(SMALL_DEMO, **options)
    runs.clear()
    assert reid_core.compare(SMALL_DEMO, **options) == expected
    assert runs == ["xqda"]


@pytest.mark.parametrize(
    "change", ["picture", "label", {"seed": 1}, {"evaluator": "cmc(gallery=single)"}, {"rerank": 1}]
)
def test_no_cell_is_recalled_after_a_change(tmp_path, runs, change):
    data = write_demo(tmp_path, 8)
    options = {"tries": ["whosv2", "2*whosv2"], "metric": "cosine", "trials": 1}
    reid_core.compare(data, **options)
    first, *_, last = sorted(data.glob("*/*.png"))
    if change == "picture":
        first.write_bytes(first.read_bytes() + b"\0")
    elif change == "label":
        for file in last.parent.iterdir():
            file.rename(file.with_name(file.name.replace("_c2", "_c3")))
    reid_core.compare(data, **options | (change if isinstance(change, dict) else {}))
    assert len(runs) == 4


class BadDescriptor(Mean):
    def transform(self, images):
        raise ZeroDivisionError("no pixels")


class BadMetric:
    def transform(self, features):
        return features * np.nan


def test_a_failure_loses_no_other_cell(declare, reid, tmp_path):
    declare("descriptor", "bad", BadDescriptor)
    declare("metric", "worse", BadMetric)
    broken = write_demo(tmp_path / "broken", 4)
    next(broken.glob("*/*.png")).write_bytes(b"")
    tries = ["--try", "cosine", "--try", "bad", "--try", "worse", "--try", "nfst"]
    table = tmp_path / "table.md"
    run = reid("compare", SMALL_DEMO, broken, "-f", "whosv2", *tries, "--trials", 1, "-o", table)
    assert run.status == 1
    assert all(word in run.err for word in ("ZeroDivisionError: no pixels", "NaN", "be read"))
    rows = [line for line in table.read_text("utf-8").splitlines() if line.startswith("|")][2:]
    assert [row.count("failed") for row in rows] == [1, 3, 3, 1]
    with pytest.raises(ZeroDivisionError):
        reid_core.compare(SMALL_DEMO, tries=["bad", "2*bad"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--sweep xqda.reg", "NAME.SETTING=VALUE,VALUE"),
        ("--sweep xqda.reg=1,-1", "must be"),
        ("--sweep nfst.reg=1,2", "no method uses"),
        ("--sweep xqda.reg=1,2 --set xqda.reg=3", "given twice"),
        ("--try gog --try gogg", "Did you mean gog"),
        ("--try gog --try lomo -o table.xls", "must end in"),
        ("nowhere --try gog", "does not exist"),
        ("demo --try gog --report r.html", "one data set"),
    ],
)
def test_a_mistake_is_refused_before_any_work(reid, runs, arguments, message):
    run = reid("compare", SMALL_DEMO, *arguments.split())
    assert (run.status, message in run.err, runs) == (2, True, []), run.err


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (([], ["gog", "lomo"], [], "nfst"), ["gog", "lomo"]),
        (([], ["xqda", "nfst"], ["gog"], None), ["xqda", "nfst"]),
        (([], ["lomo"], ["gog"], None), ["-f gog", "lomo"]),
        (([], ["xqda"], [], "nfst"), ["-m nfst", "xqda"]),
        (([], [], [], None), ["classic"]),
        ((["fisher", "fisher"], [], [], "nfst"), ["fisher -m nfst", "fisher -m nfst (2)"]),
    ],
)
def test_nothing_that_was_typed_goes_unused(given, names):
    assert list(name_methods(*given)) == names


def test_data_sets_get_short_names_that_differ():
    typed = ["x/viper/splits.csv", "x/grid/splits.csv", "x/ilids", "demo", "demo"]
    assert list(name_data(typed)) == ["viper", "grid", "ilids", "demo", "demo (5)"]
    with pytest.raises(InputError, match="at least one"):
        name_data([])
