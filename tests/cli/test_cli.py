import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, Mean, write_pictures

FIGURES = {"rank1", "rank5", "rank10", "rank20", "map", "map_trapezoid", "minp"}


def test_eval_json_is_the_apis_result(reid):
    printed = reid(
        "eval", SMALL_DEMO, "-r", "mubariz2018", "--trials", 2, "--seed", 3, "--json"
    ).json
    assert printed.keys() >= FIGURES | {
        "trials",
        "queries",
        "skipped_queries",
        "recipe",
        "seed",
        "versions",
    }
    assert (
        printed == reid_core.evaluate(SMALL_DEMO, recipe="mubariz2018", trials=2, seed=3).to_dict()
    )
    assert printed["synthetic"] is True


def test_eval_says_what_it_scored(reid):
    run = reid("eval", "demo(identities=8, cameras=1)", "-f", "whosv2", "-m", "cosine")
    assert run.status == 0
    for phrase in ("synthetic", "rank-1", "mAP", "std", "0 skipped", "only the query image itself"):
        assert phrase in run.out


def test_reranking_shows_both_scores(reid, declare):
    class Blind:
        def rerank(self, query, gallery):
            return lambda rows: np.ones((len(query[rows]), len(gallery)), np.float32)

    declare("reranker", "blind", Blind)
    arguments = ("eval", SMALL_DEMO, "-f", "whosv2", "--trials", 1)
    plain, reranked = (
        reid(*arguments, "--json").json,
        reid(*arguments, "--reranker", "blind", "--json").json,
    )
    assert reranked["rank1"] == 0 < plain["rank1"] == reranked["before_rerank"]["rank1"]
    assert "re-ranked" in reid(*arguments, "--reranker", "blind").out


def test_extract_then_score(reid, tmp_path):
    assert reid("extract", SMALL_DEMO, "-f", "gog+whosv2", "-o", tmp_path / "f.npz").status == 0
    with np.load(tmp_path / "f.npz", allow_pickle=False) as saved:
        labels = {"identity", "camera", "track", "recording", "time"}
        assert set(saved) == {"features", "path", "digest", *labels}
        assert (saved["features"].shape, saved["features"].dtype) == ((48, 12_705), np.float32)
    assert reid("score", tmp_path / "f.npz", "--json").json["queries"] == 48


def test_extract_keeps_the_order_of_files_and_folders(tmp_path):
    z, a, b = write_pictures(tmp_path, ["z.png", "loose/a.png", "loose/b.png"])
    arrays = reid_core.extract([z, a.parent], "whosv2")
    assert list(arrays["path"]) == [str(z), str(a), str(b)]
    assert arrays.keys() == {"features", "path", "digest"}


def test_an_interrupted_extract_leaves_the_old_file(tmp_path, declare):
    class Interrupted(Mean):
        def transform(self, images):
            raise KeyboardInterrupt

    declare("descriptor", "interrupted", Interrupted)
    reid_core.extract(SMALL_DEMO, "whosv2", output=tmp_path / "f.npz")
    old = (tmp_path / "f.npz").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        reid_core.extract(SMALL_DEMO, "interrupted", output=tmp_path / "f.npz")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def test_plugins_lists_every_kind_of_fact(reid):
    listed = {(p["name"], p["kind"], p["distribution"]) for p in reid("plugins", "--json").json}
    assert {("gog", "descriptor", "reid-core"), ("xqda", "metric", "reid-core")} <= listed
    assert "whosv2" in reid("plugins").out
    detail = reid("plugins", "GOG").out
    assert "space=rgb" in detail
    assert "Matsukawa" in detail


@pytest.mark.parametrize("name", [entry.name for entry in reid_core.plugins()])
def test_every_built_in_describes_itself(reid, name):
    (described,) = reid("plugins", name, "--json").json
    assert described["description"]
    assert all(setting["help"] for setting in described["settings"])


def test_cache_info_and_clear(reid):
    reid("eval", SMALL_DEMO, "-f", "whosv2", "--no-cache")
    assert reid("cache", "info", "--json").json["entries"] == 0
    reid("eval", SMALL_DEMO, "-f", "whosv2")
    assert "48" in reid("cache", "info").out
    assert reid("cache", "clear").status == 0
    assert reid("cache", "info", "--json").json["bytes"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval nowhere", "nowhere does not exist"),
        ("eval viper", "viper:PATH"),
        ("eval vipr:somewhere", "Did you mean viper"),
        ("eval demo -f gogg", "Did you mean gog"),
        ("eval demo -r mubariz", "Did you mean mubariz2018"),
        ("eval demo --set reg=1", "NAME.SETTING=VALUE"),
        ("eval demo --trials 0", "trials"),
        ("eval demo --jobs 0", "jobs"),
        ("plugins xdqa", "Did you mean xqda"),
        ("score nowhere.npz", "Cannot read"),
        ("extract demo -f gog -o photo.jpg", "must end in .npz"),
        ("extract demo -f gog -o no/where.npz", "Cannot write"),
    ],
)
def test_bad_input_exits_2_with_the_cause(reid, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    run = reid(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_the_shell_completes_commands(monkeypatch, reid):
    variables = {
        "_REID_COMPLETE": "complete_bash",
        "COMP_WORDS": "reid gallery rem",
        "COMP_CWORD": "2",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert reid().out.split() == ["remove"]
