import pytest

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
        (["0001_c1s1_01.jpg", "00002_c02_1.jpg"], {("0001", "1"), ("00002", "2")}),
        (
            ["ann/0001_c3_1.jpg", "bob/x.jpg", "loose.jpg"],
            {("ann", "3"), ("bob", None), (None, None)},
        ),
    ],
)
def test_labels_come_from_folders_and_names(tmp_path, names, expected):
    assert read(tmp_path, names) == {(*pair, None) for pair in expected}


def test_split_folders_in_any_case(tmp_path):
    names = ["Train/ann/1.jpg", "query/bob/1.jpg", "GALLERY/bob/2.jpg"]
    expected = {("ann", None, "train"), ("bob", None, "query"), ("bob", None, "gallery")}
    assert read(tmp_path, names) == expected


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
        (["cam1/1.jpg", "cam2/1.jpg"], "folder for each camera"),
        (["a.jpg", "b.jpg"], "(?s)not recognised.*market1501"),
    ],
)
def test_an_ambiguous_layout_is_not_guessed(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, names)


def test_levels_settles_an_ambiguous_layout(tmp_path):
    found = read(tmp_path, ["door/ann/1.jpg", "hall/ann/1.jpg"], "folders(levels=camera/identity):")
    assert found == {("ann", "door", None), ("ann", "hall", None)}
