from pathlib import Path

import pytest

from helpers import write_pictures
from reid_core import InputError
from reid_core.data.dataset import Dataset, Sample
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_images, open_loosely, open_together


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labels(samples):
    return [(sample.identity, sample.camera) for sample in samples]


@pytest.mark.parametrize("parent", [".", "all"])
@pytest.mark.parametrize(
    "names",
    [
        ["ann/1.png", "bob/1.png"],
        ["ann/cam1/1.png", "bob/cam2/1.png"],
        ["cam1/ann/1.png", "cam2/ann/1.png"],
        ["monday/1.png", "tuesday/1.png"],
        ["cam_a/000_45.bmp", "cam_b/000_90.bmp"],
    ],
)
def test_a_glob_means_what_its_parent_would(parent, names):
    write_pictures(Path(parent), names)
    expected = open_loosely(parent, Planner()).samples
    glob = sorted(Path(parent).iterdir(), reverse=True)
    assert open_images(glob, Planner()) == expected[::-1]
    assert open_together(glob, Planner()).samples == expected[::-1]


def test_a_glob_reads_nothing_that_it_did_not_match():
    write_pictures(Path(), ["ann/1.png", "bob/1.png", "train/x/y/1.png", "loose.png"])
    found = open_images(["bob/", "loose.png", "./ann"], Planner())
    assert labels(found) == [("bob", None), (None, None), ("ann", None)]


def test_doubt_stops_only_those_who_need_the_labels():
    write_pictures(Path("all"), ["door/ann/1.png", "hall/ann/1.png"])
    assert labels(open_images("all", Planner())) == [(None, None)] * 2
    assert len(open_images(["all/door", "all/hall"], Planner())) == 2
    for data in ("all", ["all/door", "all/hall"]):
        with pytest.raises(InputError, match="levels=camera/identity"):
            open_together(data, Planner())
    apart = open_together(["folders:all/door", "folders:all/hall"], Planner())
    assert labels(apart.samples) == [("ann", None)] * 2


def day(folder, time="5"):
    write_pictures(Path(), [f"{folder}/1.png", f"{folder}/2.png"])
    rows = f"path,camera,track,time\n1.png,door,1,{time}\n2.png,door,1,{time}\n"
    Path(folder, "tracks.csv").write_text(rows)
    return f"{folder}/tracks.csv"


def test_each_source_keeps_its_tracks_to_itself():
    in_memory = [
        Dataset([Sample(str(path), camera="door", track="1")])
        for path in write_pictures(Path(), ["a.png", "b.png"])
    ]
    samples = open_together([day("monday"), day("tuesday"), *in_memory], Planner()).samples
    keys = list(dict.fromkeys(sample.track_key for sample in samples))
    assert [keys.index(sample.track_key) for sample in samples] == [0, 0, 1, 1, 2, 3]


def test_sources_must_share_a_clock_and_no_crop():
    with pytest.raises(InputError, match=r"in a/tracks\.csv a number.*in b/tracks\.csv a date"):
        open_together([day("a"), day("b", "2026-03-01T09:00")], Planner())
    with pytest.raises(InputError, match="Give each crop once"):
        open_together([day("a"), "b/../a/tracks.csv"], Planner())
