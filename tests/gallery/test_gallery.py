import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, demo_images, squared, write_pictures
from reid_core import Gallery, InputError
from reid_core.data.dataset import Dataset
from reid_core.gallery import gallery_file
from reid_demo.generator import Demo


@pytest.fixture
def gallery(site, tmp_path):
    made = Gallery(tmp_path / "people.db", site / "site.reid")
    made.add(site / "enrolled")
    return made


def test_the_three_commands_work_after_the_images_and_the_model_are_gone(site, tmp_path, reid):
    own, path = shutil.copytree(site, tmp_path / "own"), tmp_path / "people.db"
    assert reid("gallery", "add", path, own / "enrolled", "--model", own / "site.reid").status == 0
    shutil.rmtree(own)
    queries = sorted(site.glob("enrolled/*/*c1_1.png"), reverse=True)
    found = reid("search", path, *queries, "--top", 3, "--json").json
    assert [(a["query"], a["identity"]) for a in found] == [
        (str(q), q.parent.name) for q in queries
    ]
    assert all(a["matches"][0].keys() >= {"identity", "path", "distance"} for a in found)
    assert {len(answer["matches"]) for answer in found} == {3}
    assert reid("gallery", "list", path, "--json").json[0] == {"identity": "p1-0001", "images": 4}
    assert "p1-0008" in reid("search", path, queries[0], "--report", tmp_path / "m.html").out
    assert (tmp_path / "m.html").read_text("utf-8").count("<img") == 11
    assert [file.name for file in tmp_path.glob("people*")] == ["people.db"]


def test_matches_are_the_true_nearest(site, gallery):
    enrolled = reid_core.embed(gallery.model, site / "enrolled")
    queries = list(demo_images(12))
    expected = squared(gallery.model.embed(queries, channels="rgb"), enrolled["features"])
    for answer, row in zip(gallery.search(queries, top=5, channels="rgb"), expected, strict=True):
        assert [m.path for m in answer.matches] == enrolled["path"][row.argsort()[:5]].tolist()
        np.testing.assert_allclose([m.distance for m in answer.matches], np.sort(row)[:5], 1e-4)


def test_adding_the_same_images_again_changes_nothing(site, gallery, tmp_path):
    before = gallery.path.read_bytes()
    outcome = gallery.add(shutil.copytree(site / "enrolled", tmp_path / "moved"))
    assert (outcome.added, outcome.unchanged) == (0, 32)
    assert gallery.path.read_bytes() == before


def test_one_bad_file_adds_nothing_unless_it_is_skipped(gallery, tmp_path):
    good, bad = write_pictures(tmp_path / "new", ["cy/1.png", "cy/2.png"])
    bad.write_bytes(good.read_bytes()[:60])
    with pytest.raises(InputError, match=r"2\.png"):
        gallery.add(tmp_path / "new")
    assert "cy" not in gallery.list()
    assert gallery.add(tmp_path / "new", skip_unreadable=True).added == 1


def test_another_models_embeddings_are_refused(gallery):
    other = reid_core.fit(SMALL_DEMO, "whosv2")
    with pytest.raises(InputError, match="another model"):
        Gallery(gallery.path, other).add(SMALL_DEMO)
    with pytest.raises(InputError, match="another model"):
        gallery.add(reid_core.embed(other, SMALL_DEMO))


def test_its_own_models_embeddings_are_taken(gallery, tmp_path, reid):
    reid_core.embed(gallery.model, SMALL_DEMO, output=tmp_path / "e.npz")
    assert "48" in reid("gallery", "add", gallery.path, tmp_path / "e.npz").out
    assert gallery.search(SMALL_DEMO)[0].identity == "0001"


def test_embeddings_are_found_from_home_and_come_one_file_at_a_time(gallery, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    arrays = reid_core.embed(gallery.model, SMALL_DEMO)
    del arrays["identity"]
    np.savez(tmp_path / "e.npz", **arrays)
    with pytest.raises(InputError, match=r"one \.npz file alone"):
        gallery.add(["~/e.npz", "~/e.npz"])
    outcome = gallery.add(["~/e.npz"])
    assert (outcome.added, outcome.data.labels_from) == (48, "")


def test_a_search_runs_while_another_connection_is_adding(site, gallery):
    with closing(sqlite3.connect(gallery.path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("UPDATE people SET name = name || ' uncommitted'")
        assert gallery.search(site / "enrolled")[0].identity == "p1-0001"


def test_an_open_gallery_sees_what_another_one_adds(gallery):
    image = demo_images(1)[0]
    assert gallery.search(image, channels="rgb")[0].matches[0].distance > 0
    Gallery(gallery.path).add(image, identity="new", channels="rgb")
    assert gallery.search(image, channels="rgb")[0].identity == "new"


def test_remove_erases_a_person_from_the_bytes(site, gallery):
    with closing(sqlite3.connect(gallery.path)) as database:
        traces = database.execute(
            "SELECT substr(vector, 1, 32), substr(jpeg, -64), digest FROM images JOIN embeddings "
            "USING (id) JOIN thumbnails USING (id) WHERE path LIKE '%p1-0003%'"
        ).fetchall()
    traces = [b"p1-0003", *(trace for row in traces for trace in row)]
    assert sum(trace in gallery.path.read_bytes() for trace in traces) > 10
    assert gallery.remove("p1-0003") == 4
    left = b"".join(file.read_bytes() for file in gallery.path.parent.iterdir())
    assert not any(trace in left for trace in traces)
    found = {m.identity for a in gallery.search(site / "enrolled", top=99) for m in a.matches}
    assert found == set(gallery.list()) == {f"p1-000{n}" for n in (1, 2, 4, 5, 6, 7, 8)}


def test_remove_says_when_it_could_not_erase_and_can_finish_later(gallery, monkeypatch):
    def full(_):
        raise OSError("database or disk is full.")

    with monkeypatch.context() as patched:
        patched.setattr(gallery_file.GalleryFile, "rewrite", full)
        with pytest.raises(OSError, match="could not be erased"):
            gallery.remove("p1-0003")
    assert gallery.remove("p1-0003") == 0
    with pytest.raises(InputError, match="nobody named 'p1-0003'"):
        gallery.remove("p1-0003")


def test_an_uncalibrated_model_ranks_without_naming(site, tmp_path, reid):
    model = reid_core.fit(SMALL_DEMO, "whosv2", calibrate=False)
    Gallery(tmp_path / "g.db", model).add(site / "enrolled")
    run = reid("search", tmp_path / "g.db", site / "enrolled", "--json")
    assert all(answer["identity"] is None and answer["matches"] for answer in run.json)
    assert "not calibrated" in run.err


@pytest.mark.parametrize(("people", "calibrated"), [(24, False), (40, True)])
def test_the_default_rate_works_with_any_model(tmp_path, people, calibrated):
    model = reid_core.fit(f"demo(identities={people}, cameras=2, images=1)", "whosv2")
    gallery = Gallery(tmp_path / "g.db", model)
    gallery.add(SMALL_DEMO)
    assert (gallery.search(SMALL_DEMO)[0].threshold is not None) == calibrated


def test_the_false_match_rate_holds_at_any_gallery_size(tmp_path):
    samples = Demo(identities=900, cameras=2, images=1).generate().samples
    model = reid_core.fit(Dataset(samples[:1200]), "whosv2", "xqda(reg=1e-3)", cache=False)
    strangers, gallery = Dataset(samples[1500:]), Gallery(tmp_path / "g.db", model)
    thresholds = []
    for enrolled in (samples[1200:1230], samples[1230:1500]):
        gallery.add(Dataset(enrolled))
        answers = gallery.search(strangers, top=1, false_match_rate=0.1)
        assert 0.04 < np.mean([answer.identity is not None for answer in answers]) < 0.17
        thresholds.append(answers[0].threshold)
    assert thresholds[1] < thresholds[0]


def test_enrolling_the_people_who_calibrated_does_not_spoil_the_threshold(site, tmp_path):
    thresholds = []
    for seed in (0, 5):
        gallery = Gallery(tmp_path / f"{seed}.db", site / "site.reid")
        gallery.add(Dataset(Demo(identities=60, seed=seed).generate().samples))
        thresholds.append(gallery.search(SMALL_DEMO)[0].threshold)
    assert thresholds[0] > 0.3 * thresholds[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search none.db demo", "no gallery at"),
        ("gallery add none.db demo", "--model"),
        ("gallery list notes.txt", "not a whole reid-core gallery"),
        ("gallery add notes.txt demo --model site.reid", "not a whole reid-core gallery"),
        ("gallery add other.db demo --model site.reid", "not a reid-core gallery"),
        ("gallery list newer.db", "newer format version 3"),
        ("gallery remove people.db p1-001", "Did you mean"),
        ("search people.db demo --false-match-rate 5", "0.05 for 5%"),
        ("search people.db demo --false-match-rate 0.01%", "cannot vouch"),
        ("search people.db demo --report people.db", "must end in .html"),
    ],
)
def test_bad_input_gets_its_cause_and_changes_no_file(
    site, gallery, tmp_path, monkeypatch, reid, arguments, message
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(site / "site.reid", tmp_path)
    shutil.copy(gallery.path, "newer.db")
    (tmp_path / "notes.txt").write_text("my notes")
    for name, change in (
        ("newer.db", "PRAGMA user_version = 3"),
        ("other.db", "CREATE TABLE t (a)"),
    ):
        with closing(sqlite3.connect(name)) as database:
            database.execute(change)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    run = reid(*arguments.replace("demo", SMALL_DEMO.replace(" ", "")).split())
    assert (run.status, message in run.err) == (2, True), run.err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
