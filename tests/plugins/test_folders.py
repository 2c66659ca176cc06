import pytest

import reid_core
from helpers import write_pictures
from reid_core import InputError
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_data


def read(root, names, reader=""):
    write_pictures(root, names)
    samples = open_data(f"{reader}{root}", Planner())[1].samples
    assert len(samples) == len(names)
    return {(sample.identity, sample.camera, sample.split) for sample in samples}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["007/a.JPG", "7/a b.png", "李/a.webp"], {("007", None), ("7", None), ("李", None)}),
        (["zip/ann/1.jpg", "zip/bob/1.jpg"], {("ann", None), ("bob", None)}),
        (["ann/t1/1.jpg", "bob/t2/1.jpg"], {("ann", None), ("bob", None)}),
        (["ann/cam1/1.jpg", "bob/cam1/1.jpg"], {("ann", "cam1"), ("bob", "cam1")}),
        (["cam_a/ann/1.jpg", "cam_b/ann/1.jpg"], {("ann", "cam_a"), ("ann", "cam_b")}),
        (["carol/monday/1.jpg"], {("carol", None)}),
        (["carol/Monday/1.jpg", "carol/2026-03-02/1.jpg"], {("carol", None)}),
        (["carol/cam1/1.jpg", "carol/C2/1.jpg"], {("carol", "cam1"), ("carol", "C2")}),
        (["day1/ann/1.jpg", "day2/ann/1.jpg"], {("ann", None)}),
        (
            ["20260301/door_cam/ann/1.jpg", "2 March/camB/ann/1.jpg"],
            {("ann", "door_cam"), ("ann", "camB")},
        ),
        (["person/ann/1.jpg", "person/bob/1.jpg"], {("ann", None), ("bob", None)}),
        (["SiteCrops/ann/images/1.jpg", "SiteCrops/bob/1.jpg"], {("ann", None), ("bob", None)}),
        (["ann/1.jpg", "ann/old/1.jpg", "bob/1.jpg"], {("ann", None), ("bob", None)}),
        (
            ["Cami/1.jpg", "Cameron/1.jpg", "May/1.jpg"],
            {("Cami", None), ("Cameron", None), ("May", None)},
        ),
        (["ann/1.jpg", "Hall/1.jpg"], {("ann", None), ("Hall", None)}),
        (["Hall/1.jpg"], {("Hall", None)}),
        (["1_mark/1.jpg", "2_julia/1.jpg"], {("1_mark", None), ("2_julia", None)}),
        (["ann/1.jpg", "unknown/1.jpg"], {("ann", None), (None, None)}),
        (["Jose\u0301/1.jpg", "7.0/1.jpg", "7/2.jpg"], {("Jos\u00e9", None), ("7", None)}),
        (["cam1/0001/1.jpg", "cam2/0001/1.jpg"], {("0001", "cam1"), ("0001", "cam2")}),
        (["cam1/7/7_c1.jpg", "cam2/7/7_c2.jpg"], {("7", "cam1"), ("7", "cam2")}),
        (["day1/0001_c1.jpg", "day2/0002_c2.jpg"], {("0001", "1"), ("0002", "2")}),
        (["any/0001_c1.jpg", "any/0002_c2.jpg"], {("0001", "1"), ("0002", "2")}),
        (["cam1/1.jpg", "cam2/1.jpg"], {(None, "cam1"), (None, "cam2")}),
        (["monday/1.jpg", "tuesday/20260303_c1_1.jpg"], {(None, None)}),
        (["person/1.jpg", "car/1.jpg"], {(None, None)}),
        (["0001_c1s1_01.jpg", "00002_c02_1.jpg"], {("0001", "1"), ("00002", "2")}),
        (
            ["ann/0001_c3_1.jpg", "bob/x.jpg", "loose.jpg"],
            {("ann", "3"), ("bob", None), (None, None)},
        ),
    ],
)
def test_labels_come_from_folders_and_names(tmp_path, names, expected):
    assert read(tmp_path, names) == {(*pair, None) for pair in expected}


@pytest.mark.parametrize(
    "names",
    [
        ["Train/ann/1.jpg", "query/bob/1.jpg", "GALLERY/bob/2.jpg"],
        ["any/train_set/ann/1.jpg", "any/probe/bob/1.jpg", "any/test/bob/2.jpg"],
        ["training/ann/1.jpg", "test/query/bob/1.jpg", "test/gallery/bob/2.jpg"],
        ["ann/train/1.jpg", "bob/query/1.jpg", "bob/gallery/2.jpg"],
    ],
)
@pytest.mark.parametrize("reader", ["", "folders(levels=identity):"])
def test_split_folders_by_their_usual_names(tmp_path, names, reader):
    expected = {("ann", None, "train"), ("bob", None, "query"), ("bob", None, "gallery")}
    assert read(tmp_path, names, reader) == expected


def test_clutter_is_ignored(tmp_path):
    for name in ("ann/Thumbs.db", "ann/._1.jpg", ".DS_Store", "__MACOSX/ann/1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(b"x")
    assert read(tmp_path, ["ann/1.jpg", "bob/1.jpg"]) == {("ann", None, None), ("bob", None, None)}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["door/ann/1.jpg", "hall/ann/1.jpg"], "either folder could be the identity"),
        (["train/ann/1.jpg", "test/bob/1.jpg"], "needs both query and gallery"),
        (["mask_train_v2/0/1.jpg", "mask_test_v2/0/1.jpg"], "needs both query and gallery"),
        (["door/ann/1.jpg", "hall/bob/1.jpg"], "levels=camera/identity"),
        (["carol/home/1.jpg", "carol/work/1.jpg"], "either folder could be the identity"),
        (["person/1/1.jpg", "bicycle/2/1.jpg"], "levels=skip/track"),
        (["cam1/1/1.jpg", "cam2/1/1.jpg"], "levels=camera/track.*levels=camera/identity"),
        (["door/1.jpg", "cam2/1.jpg"], "cam2/ sounds like a camera"),
        (["door/1.jpg", "hall/1.jpg"], "like places.*levels=camera.*levels=identity"),
        (["day1/FrontDoor/1.jpg", "day1/lobby_2/1.jpg", "day1/x/1.jpg"], "levels=skip/camera"),
        (["person/1.jpg", "umbrella/1.jpg"], "person/ sounds like a class"),
        (["ann/1.jpg", "Val/1.jpg"], "levels=identity"),
        (["a/1_c1.jpg", "a/2_c1.jpg", "b/1_c2.jpg", "b/2_c2.jpg"], "named after several people"),
        (["door/img1/1.jpg", "hall/img1/1.jpg"], "whole frames"),
        (["a.jpg", "b.jpg"], "(?s)not recognised.*market1501"),
    ],
)
def test_an_ambiguous_layout_is_not_guessed(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, names)


@pytest.mark.parametrize(
    ("levels", "names", "expected"),
    [
        (
            "camera/identity",
            ["door/ann/1.jpg", "hall/ann/1.jpg"],
            {("ann", "door"), ("ann", "hall")},
        ),
        (
            "Identity/Camera",
            ["any/ann/door/1.jpg", "any/bob/door/1.jpg"],
            {("ann", "door"), ("bob", "door")},
        ),
        ("identity", ["carol/home/1.jpg", "carol/work/1.jpg"], {("carol", None)}),
        ("identity", ["ann/1.jpg", "Val/1.jpg"], {("ann", None), ("Val", None)}),
        ("skip/identity", ["train/ann/1.jpg", "test/bob/1.jpg"], {("ann", None), ("bob", None)}),
        ("skip", ["a/1_c1.jpg", "a/2_c1.jpg"], {("1", "1"), ("2", "1")}),
    ],
)
def test_levels_settles_an_ambiguous_layout(tmp_path, levels, names, expected):
    assert read(tmp_path, names, f"folders(levels={levels}):") == {(*e, None) for e in expected}


@pytest.mark.parametrize("levels", ["person", "identity/identity"])
def test_unknown_levels_are_refused(tmp_path, levels):
    with pytest.raises(InputError, match="levels must be"):
        read(tmp_path, ["ann/1.jpg"], f"folders(levels={levels}):")


@pytest.mark.parametrize(
    ("reader", "track"), [("", "track_1"), ("folders(levels=skip/camera/track):", "1")]
)
def test_a_track_folder_belongs_to_its_day_and_camera(tmp_path, reader, track):
    places = ["day1/cam1", "day1/cam2", "day2/cam1"]
    write_pictures(tmp_path, [f"{place}/{track}/{n}.jpg" for place in places for n in (1, 2)])
    dataset = open_data(f"{reader}{tmp_path}", Planner())[1]
    assert len({sample.track_key for sample in dataset.samples}) == 3
    assert {(s.identity, s.track) for s in dataset.samples} == {(None, track)}
    assert not dataset.labels_from


def test_scoring_says_why_camera_folders_name_nobody(tmp_path):
    write_pictures(tmp_path, ["cam1/1.jpg", "cam2/1.jpg"])
    with pytest.raises(InputError, match="folder for each camera"):
        reid_core.evaluate(tmp_path, features="whosv2")


@pytest.mark.parametrize(
    ("names", "source"),
    [(["ann/1_c1.jpg"], "folder names"), (["day1/1_c1.jpg", "day2/2_c1.jpg"], "file names")],
)
def test_the_evidence_is_named(tmp_path, names, source):
    write_pictures(tmp_path, names)
    assert open_data(tmp_path, Planner())[1].labels_from == source
