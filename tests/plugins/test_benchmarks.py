from pathlib import Path

import pytest

from helpers import write_pictures
from reid_core import InputError
from reid_core.data.trials import make_trials
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_data

PEOPLE = range(1, 10)
LAYOUTS = {
    "viper": [f"cam_{c}/{p:03d}_{a}.bmp" for p in PEOPLE for c, a in (("a", 45), ("b", 180))],
    "prid450s": [f"cam_{c}/img_{p:04d}.png" for p in PEOPLE for c in "ab"],
    "grid": [f"{f}/{p:04d}_1_25_10_3_10_22.jpeg" for p in PEOPLE for f in ("probe", "gallery")]
    + [f"gallery/0000_1_{n}_10_3_10_22.jpeg" for n in range(3)],
    "caviar4reid": [f"CAVIARa/{p:04d}{n:03d}.jpg" for p in PEOPLE for n in range(3)],
    "ilids": [f"Persons/{p:04d}{n:03d}.jpg" for p in PEOPLE for n in range(3)],
    "3dpes": [f"RGB/{p}_{n}_FRAME_26_RGB.bmp" for p in PEOPLE for n in range(3)]
    + ["RGB/139_1_FRAME_1_RGB.bmp"],
    "ethz": [f"seq1/p{p:03d}/frame{n}.png" for p in PEOPLE for n in range(12)],
    "veri776": [
        f"image_{folder}/{p:04d}_c{c:03d}_00030600_0.jpg"
        for folder, people, cameras in (
            ("train", (1, 2), (1, 2)),
            ("query", (3,), (1,)),
            ("test", (3, 4), (2,)),
        )
        for p in people
        for c in cameras
    ],
    "market1501": [
        *(f"bounding_box_train/{p:04d}_c{c}s1_000451_03.jpg" for p in (1, 2) for c in (1, 2)),
        *(f"query/{p:05d}_c1s1_000451_00.jpg.jpg" for p in (3, 4)),
        *(f"bounding_box_test/{p}_c12s1_01.jpg" for p in ("00003", "00004", "0000", "-1")),
    ],
}


@pytest.mark.parametrize(
    ("name", "sizes", "trials", "evaluator"),
    [
        ("viper", (8, 5, 5), 10, "cmc"),
        ("prid450s", (8, 5, 5), 10, "cmc"),
        ("grid", (8, 5, 8), 10, "cmc"),
        ("caviar4reid", (12, 15, 15), 10, "cmc(gallery=single)"),
        ("ilids", (12, 15, 15), 10, "cmc(gallery=single)"),
        ("3dpes", (12, 15, 15), 10, "cmc(gallery=single)"),
        ("ethz", (50, 40, 40), 10, "cmc(gallery=single)"),
        ("market1501", (4, 2, 3), 1, "cmc"),
        ("veri776", (4, 1, 2), 1, "cmc"),
    ],
)
@pytest.mark.parametrize("form", ["{root}/set", "{root}", "{name}:{root}/set", "{name}:{root}"])
def test_each_layout_is_found_and_split_by_its_protocol(
    tmp_path, name, sizes, trials, evaluator, form
):
    write_pictures(tmp_path / "set", LAYOUTS[name])
    found, dataset = open_data(form.format(root=tmp_path, name=name), Planner())
    splits, _, notes = make_trials(dataset, None, 0)
    assert (found, len(splits), dataset.evaluator) == (name, trials, evaluator)
    assert len(dataset.samples) == len(LAYOUTS[name])
    assert {(len(t.train), len(t.query), len(t.gallery)) for t in splits} == {sizes}
    assert dataset.labels_from
    assert not any("share" in note for note in notes)


def test_market_names_give_identity_and_camera(tmp_path):
    write_pictures(tmp_path, LAYOUTS["market1501"])
    (tmp_path / "query" / "Thumbs.db").write_bytes(b"")
    dataset = open_data(tmp_path, Planner())[1]
    gallery = {(s.identity, s.camera) for s in dataset.samples if s.split == "gallery"}
    assert gallery == {("00003", "12"), ("00004", "12"), ("0000", "12"), ("-1", "12")}
    assert not dataset.notes


def test_a_stray_picture_is_reported(tmp_path):
    write_pictures(tmp_path, [*LAYOUTS["prid450s"], "cam_a/man_0001.png"])
    assert "man_0001.png" in open_data(tmp_path, Planner())[1].notes[0]


def test_naming_the_wrong_benchmark_says_what_is_missing(tmp_path):
    write_pictures(tmp_path, LAYOUTS["viper"])
    with pytest.raises(InputError, match="no folder bounding_box_train"):
        open_data(f"market1501:{tmp_path}", Planner())


def test_two_benchmarks_in_one_folder_are_not_guessed_between(tmp_path):
    for name in ("viper", "ilids"):
        write_pictures(tmp_path / name, LAYOUTS[name])
    with pytest.raises(InputError, match=r"ilids:.*viper:"):
        open_data(tmp_path, Planner())


@pytest.mark.parametrize("folder", ["{}", "mask_{}_v2"])
def test_msmt17_keeps_its_two_sets_of_people_apart(tmp_path, folder):
    for camera, part in enumerate(("train", "val", "query", "gallery"), 9):
        name = f"0000/0000_001_{camera:02d}_0303morning_0015_0.jpg"
        write_pictures(tmp_path / folder.format("train" if camera < 11 else "test"), [name])
        (tmp_path / f"list_{part}.txt").write_text(f"{name} 0\r\n\n")
    name, dataset = open_data(tmp_path, Planner())
    assert name == "msmt17"
    assert all(Path(sample.path).is_file() for sample in dataset.samples)
    assert [(s.identity, s.camera, s.split) for s in dataset.samples] == [
        ("train-0", "9", "train"),
        ("train-0", "10", "train"),
        ("test-0", "11", "query"),
        ("test-0", "12", "gallery"),
    ]
    (tmp_path / "list_query.txt").write_text("\n0000/a.jpg")
    with pytest.raises(InputError, match=r"list_query\.txt, line 2"):
        open_data(tmp_path, Planner())


@pytest.mark.parametrize(
    ("reader", "sizes"),
    [("ilids(train=5)", (15, 12, 12)), ("ilids(probes=half)", (12, 10, 5))],
)
def test_one_pool_offers_other_protocols(tmp_path, reader, sizes):
    write_pictures(tmp_path, LAYOUTS["ilids"])
    dataset = open_data(f"{reader}:{tmp_path}", Planner())[1]
    trials = make_trials(dataset, None, 0)[0]
    assert {(len(t.train), len(t.query), len(t.gallery)) for t in trials} == {sizes}
    assert (dataset.evaluator == "cmc") == ("probes" in reader)
    with pytest.raises(InputError, match="At most 7"):
        open_data(f"ilids(train=8):{tmp_path}", Planner())


def test_3dpes_can_search_each_persons_first_clip(tmp_path):
    names = [f"RGB/{p}_{c}_FRAME_{n}_RGB.bmp" for p in PEOPLE for c in (9, 10) for n in (1, 2)]
    write_pictures(tmp_path, names)
    dataset = open_data(f"3dpes(probes=clips):{tmp_path}", Planner())[1]
    trial = make_trials(dataset, 1, 0)[0][0]
    for rows, clip in ((trial.gallery, "9"), (trial.query, "10")):
        assert [Path(dataset.samples[row].path).name.split("_")[1] for row in rows] == [clip] * 10
