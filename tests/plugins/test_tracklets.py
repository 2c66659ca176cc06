import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import reid_core
from helpers import Mean, write_pictures
from reid_core import InputError
from reid_core.data.trials import make_trials
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_data

SPLITS = "train-test people splits/train_test_splits_ilidsvid.mat"
# Person, camera and frames. Test tracklets 3 and 5 are the queries.
MARS = {
    "train": [(1, 1, 3), (1, 2, 20), (3, 1, 2), (3, 2, 2)],
    "test": [(-1, 1, 2), (0, 2, 2), (2, 1, 3), (2, 1, 2), (2, 2, 4), (4, 2, 2)],
}


def write_mars(root):
    (root / "info").mkdir(parents=True)
    for half, tracklets in MARS.items():
        names, table = [], []
        for number, (person, camera, frames) in enumerate(tracklets):
            table.append([len(names) + 1, len(names) + frames, person, camera])
            prefix = "00-1" if person < 0 else f"{person:04d}"
            names += [f"{prefix}C{camera}T{number:04d}F{n:03d}.jpg" for n in range(frames)]
        write_pictures(root / f"bbox_{half}", [f"{name[:4]}/{name}" for name in names])
        (root / f"info/{half}_name.txt").write_text("\r\n".join(names))
        savemat(root / f"info/tracks_{half}_info.mat", {f"track_{half}_info": np.int32(table)})
    savemat(root / "info/query_IDX.mat", {"query_IDX": np.uint16([[3, 5]])})


def write_ilids(root, people=(1, 2, 4, 7, 8, 9)):
    return write_pictures(
        root / "i-LIDS-VID/sequences",
        [
            f"cam{c}/person{p:03d}/cam{c}_person{p:03d}_{n:05d}.png"
            for p in people
            for c in (1, 2)
            for n in range(3)
        ],
    )


def people_in(dataset, rows):
    return {dataset.samples[row].identity for row in rows}


def test_mars_searches_every_test_tracklet_but_junk(tmp_path, declare):
    write_mars(tmp_path)
    name, dataset = open_data(tmp_path, Planner())
    (trial,), _, _ = make_trials(dataset, None, 0)
    assert (name, len(trial.train), len(trial.query)) == ("mars", 3 + 8 + 2 + 2, 7)
    assert people_in(dataset, trial.gallery) == {"0000", "0002", "0004"}
    assert len(open_data(f"mars(frames=0):{tmp_path}", Planner())[1].samples) == 42
    declare("descriptor", "mean", Mean)
    result = reid_core.evaluate(tmp_path, "mean", "cosine")
    # The first query's only match in another camera is the second query.
    assert (result.queries, result.skipped_queries) == (2, 0)


@pytest.mark.parametrize(
    ("file", "message"),
    [("query_IDX.mat", "Cannot read the matrix"), ("test_name.txt", "does not match")],
)
def test_mars_names_a_damaged_file(tmp_path, file, message):
    write_mars(tmp_path)
    (tmp_path / "info" / file).write_text("")
    with pytest.raises(InputError, match=message):
        open_data(tmp_path, Planner())


@pytest.mark.parametrize("inside", ["", "i-LIDS-VID"])
def test_ilids_vid_tests_on_the_first_half_of_each_published_row(tmp_path, inside):
    write_ilids(tmp_path)
    assert "at random" in open_data(tmp_path / inside, Planner())[1].protocol
    (tmp_path / SPLITS).parent.mkdir()
    savemat(tmp_path / SPLITS, {"ls_set": [[3, 6, 1, 2, 4, 5], [1, 2, 3, 4, 5, 6]]})
    name, dataset = open_data(tmp_path / inside, Planner())
    first, _ = make_trials(dataset, None, 0)[0]
    assert name == "ilids_vid"
    assert people_in(dataset, first.query) == {"person001", "person004", "person009"}
    assert people_in(dataset, first.train) == {"person002", "person007", "person008"}
    assert {dataset.samples[row].camera for row in first.gallery} == {"cam2"}
    write_ilids(tmp_path, [11])
    with pytest.raises(InputError, match="splits 6 people, but the folders hold 7"):
        open_data(tmp_path / inside, Planner())


def test_prid2011_keeps_people_who_are_long_in_both_cameras(tmp_path):
    lengths = {1: 27, 2: 27, 3: 26, 4: 27, 200: 27, 201: 27}
    names = [
        f"cam_{camera}/person_{p:04d}/{n:04d}.png"
        for p, length in lengths.items()
        for camera in "ab"
        for n in range(length if camera == "b" else 27)
    ]
    write_pictures(tmp_path / "prid_2011/multi_shot", names)
    name, dataset = open_data(tmp_path, Planner())
    trials = make_trials(dataset, None, 0)[0]
    assert (name, len(trials), len(trials[0].query)) == ("prid2011", 10, 2 * 8)
    assert {int(sample.identity[-4:]) for sample in dataset.samples} == {1, 2, 4, 200}


def test_tracklets_score_as_their_pooled_features_do(tmp_path, declare):
    files = write_ilids(tmp_path)
    (tmp_path / SPLITS).parent.mkdir()
    savemat(tmp_path / SPLITS, {"ls_set": [[1, 2, 3, 4, 5, 6]]})

    class Whole(Mean):
        size = (16, 8)

    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    declare("descriptor", "whole", Whole)
    frames = Whole().transform(np.stack([Image.open(file) for file in files])).reshape(6, 2, 3, -1)
    lengths = np.linalg.norm(frames, axis=-1, keepdims=True).mean(axis=2)
    pooled = unit(unit(unit(frames).sum(axis=2)) * lengths - frames[3:].mean(axis=(0, 1, 2)))
    similar = pooled[:3, 0] @ pooled[:3, 1].T
    ranks = (similar >= similar.diagonal()[:, None]).sum(axis=1)
    result = reid_core.evaluate(tmp_path, "whole", "cosine", report=tmp_path / "report.html")
    assert (result.queries, result.scores["map"]) == (3, pytest.approx(100 * (1 / ranks).mean()))
