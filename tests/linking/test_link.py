import csv
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import reid_core
from reid_core import InputError, PluginError
from reid_core.components.hooks import Kind
from reid_core.contracts import Links
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.tracks import codes
from reid_core.models.sightings import MAX_CROPS, Footage
from reid_demo.generator import Demo
from reid_link.evaluator import LinkScores

QUICK = "whosv2"


@pytest.fixture(scope="module")
def crops():
    samples = Demo(identities=40, cameras=4).generate().samples
    return [replace(sample, pixels=sample.pixels().copy) for sample in samples]


def hidden(crops):
    return [replace(crop, identity=None) for crop in crops]


def disguised(crops):
    """Other names and another order, and the way back."""
    order = np.random.default_rng(1).permutation(len(crops))
    names = {crop.track: f"t{n}" for n, crop in enumerate(crops[row] for row in order)}
    renamed = [
        replace(crops[row], path=f"x{n}", track=names[crops[row].track])
        for n, row in enumerate(order)
    ]
    return renamed, order.argsort()


def identities(samples, **options):
    return [s.identity for s in reid_core.link(Dataset(samples), QUICK, **options).samples]


def f_score(found, crops):
    truth = codes([crop.identity for crop in crops])
    return LinkScores().score(codes(found), truth, np.ones(len(found))).figures["bcubed_f"]


def test_tracks_become_people(crops):
    assert f_score(identities(hidden(crops)), crops) > 85


def test_file_names_and_row_order_change_nothing(crops):
    renamed, back = disguised(hidden(crops))
    theirs = identities(renamed)
    assert (
        codes([theirs[row] for row in back]).tolist() == codes(identities(hidden(crops))).tolist()
    )


def test_given_identities_are_obeyed_even_against_looks(crops):
    samples = hidden(crops)
    for row, name in {0: "ann", 2: "person-1", 80: "ann"}.items():
        samples[row] = replace(samples[row], identity=name)
    found = identities(samples)
    assert [found[row] for row in (0, 1, 2, 3, 80, 81)] == [
        *["ann"] * 2,
        *["person-1"] * 2,
        *["ann"] * 2,
    ]
    assert found.count("person-1") <= 6
    assert "ann" not in identities(samples, no_labels=True)


@pytest.mark.parametrize("evidence", ["time", "frame"])
def test_twins_in_one_camera_at_once_are_two_people(crops, evidence):
    samples = hidden(crops)
    if evidence == "frame":
        samples = [replace(s, time=None, frame=row + 1) for row, s in enumerate(samples)]
    twins = [replace(crop, path=f"twin {crop.path}", track="twin") for crop in samples[:2]]
    elsewhere = [replace(crop, camera="2", track="mirror") for crop in samples[8:10]]
    found = identities([*samples, *twins, *elsewhere])
    assert found[0] != found[-3]
    assert found[8] == found[-1]


def test_the_command_writes_a_manifest_that_reads_back(crops, tmp_path, reid):
    table, people, page = (tmp_path / name for name in ("in.csv", "people.csv", "page.html"))
    rows = [["path", "camera", "track", "time"]]
    for number, crop in enumerate(crops):
        Image.fromarray(crop.pixels()).save(tmp_path / f"{number}.png")
        rows.append([f"{number}.png", f"<b>{crop.camera}", crop.track, crop.time.isoformat()])
    with table.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    told = reid("link", table, "-f", QUICK, "-o", people, "--report", page, "--json").json
    written = list(csv.DictReader(people.read_text().splitlines()))
    assert [row["path"] for row in written] == [row[0] for row in rows[1:]]
    assert (told["tracks"], told["data"]["images"]) == (160, 320)
    assert told["people"] == len({row["identity"] for row in written})
    assert {"camera": "<b>1", "track": "1", "start": rows[1][3], "end": rows[2][3]}.items() < told[
        "links"
    ][0].items()
    assert "<b>1 " not in page.read_text("utf-8").split("Between cameras")[1].split("<h2>")[0]
    assert "&lt;b&gt;1 → &lt;b&gt;2" in page.read_text("utf-8")
    again = reid("link", people, "-f", QUICK, "--json")
    assert again.json["people"] == told["people"]
    assert "--no-labels" in again.err


def test_demo_is_linked_without_its_answers(reid):
    run = reid("link", "demo(identities=12)", "-f", QUICK, "--json")
    assert run.json["data"]["identities"] == 0
    assert run.json["links"][0]["identity"].startswith("person-")


def test_embeddings_link_as_the_model_does(crops, tmp_path):
    model, data = reid_core.fit("demo(identities=40, seed=5)", QUICK), Dataset(hidden(crops))
    reid_core.embed(model, data, output=tmp_path / "e.npz")
    page = tmp_path / "page.html"
    for outcome in (
        reid_core.link(tmp_path / "e.npz", report=page),
        reid_core.link(data, model=model),
    ):
        assert f_score([sample.identity for sample in outcome.samples], crops) > 85
    with pytest.raises(InputError, match="only one of"):
        reid_core.link(tmp_path / "e.npz", model=model)


@pytest.mark.parametrize("count", [1, 2, 14])
def test_a_few_crops_with_nothing_known_get_a_result(crops, count, tmp_path):
    bare = [Sample(crop.path, pixels=crop.pixels) for crop in crops[:count]]
    outcome = reid_core.link(Dataset(bare), QUICK, report=tmp_path / "page.html")
    assert 1 <= outcome.people <= outcome.tracks == count


def test_a_long_track_is_described_by_crops_from_all_of_it():
    samples = [Sample(f"{n}", track="a" if n < 120 else "b", time=float(n)) for n in range(123)]
    assert Footage(samples).chosen.tolist() == [*range(0, 120, 120 // MAX_CROPS), 120, 121, 122]


def test_a_linker_that_ignores_what_is_known_is_caught(crops, declare):
    class Everybody:
        def link(self, sightings):
            return Links(0 * sightings.groups, np.ones(len(sightings.groups)))

    declare(Kind.LINKER, "everybody", Everybody)
    with pytest.raises(PluginError, match="joined two known people"):
        identities(crops[:16], linker="everybody")


def test_a_fit_without_labels_nears_one_with_them_and_ignores_names(crops):
    def mean_precision(model):
        return reid_core.evaluate("demo(identities=40, seed=9)", model=model, trials=1).scores[
            "map"
        ]

    ours = reid_core.fit(Dataset(hidden(crops)), QUICK)
    theirs = reid_core.fit(Dataset(disguised(hidden(crops))[0]), QUICK)
    pictures = [crop.pixels() for crop in crops[:4]]
    np.testing.assert_array_equal(*(m.embed(pictures, channels="rgb") for m in (ours, theirs)))
    assert mean_precision(ours) > mean_precision(reid_core.fit(Dataset(crops), QUICK)) - 8
    assert mean_precision(ours) > mean_precision(reid_core.fit(Dataset(crops), QUICK, "cosine")) + 8
    assert sorted(ours.travel.cameras) == ["1", "2", "3", "4"]


def test_hidden_labels_change_nothing_in_an_evaluation(crops):
    def scores(name):
        train = [replace(c, split="train", identity=name(c)) for c in crops[:240]]
        test = [
            replace(c, split="gallery" if n % 8 else "query") for n, c in enumerate(crops[240:])
        ]
        return reid_core.evaluate(
            Dataset(train + test), QUICK, no_labels=True, times=True
        ).to_dict()

    right, wrong = scores(lambda crop: crop.identity), scores(lambda crop: f"c{crop.camera}")
    assert (right["cmc"], right["map"]) == (wrong["cmc"], wrong["map"])
    assert right["map"] > right["before_times"]["map"]


def test_eval_uses_times_only_when_asked(reid, crops):
    arguments = "eval", "demo(identities=60)", "-f", QUICK, "--trials", "1", "--json"
    plain, timed = reid(*arguments).json, reid(*arguments, "--times", "--rerank").json
    assert "before_times" not in plain
    assert timed["before_rerank"]["map"] == plain["map"] != timed["before_times"]["map"]
    linked = reid(*arguments, "-e", "link").json
    assert linked["true_people"] == 30
    assert min(linked[name] for name in ("bcubed_f", "pairwise_f", "idf1")) > 70
    with pytest.raises(InputError, match="a camera and a time"):
        reid_core.evaluate(Dataset([replace(crop, time=None) for crop in crops]), times=True)
