import numpy as np
import pytest
from scipy.io import savemat

import reid_core
from helpers import write_pictures
from reid_core import InputError
from reid_core.data.trials import make_trials
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_data


def trials_of(data):
    name, dataset = open_data(data, Planner())
    assert name == "cuhk03"
    trials, _, notes = make_trials(dataset, None, 0)
    return dataset, trials, notes


@pytest.fixture
def archive(tmp_path):
    """Two camera pairs of three people, stored transposed as MATLAB does. Slot 10 is empty."""
    path = tmp_path / "cuhk-03.mat"
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w") as file:

        def store(array, dtype=None):
            return file.create_dataset(
                f"#refs#/{len(file['#refs#'])}", data=array.T, dtype=dtype
            ).ref

        def picture(slot, level):
            pixels = np.full((12, 5, 3), [level, slot, 0], np.uint8)
            return store(pixels if slot < 9 else np.zeros(2, np.uint64))

        def cells(references):
            return np.array(references, h5py.ref_dtype)

        file.create_group("#refs#")
        for kind, level in (("detected", 100), ("labeled", 200)):
            pairs = [
                cells([[picture(slot, level) for slot in range(10)] for _ in range(3)])
                for _ in "ab"
            ]
            file[kind] = cells([[store(pair, h5py.ref_dtype) for pair in pairs]])
        file["testsets"] = cells([[store(np.array([[1.0, 1 + n % 3], [2, 3]])) for n in range(20)]])
    return path


def test_the_archive_gives_its_pictures_and_its_own_trials(archive):
    dataset, trials, _ = trials_of(f"cuhk03(boxes=labelled):{archive}")
    sixth = dataset.samples[5]
    assert (len(dataset.samples), sixth.identity, sixth.camera) == (54, "1_001", "2")
    np.testing.assert_array_equal(sixth.pixels(), np.full((12, 5, 3), [200, 5, 0]))
    assert (len(trials), len(trials[1].train), len(trials[1].gallery)) == (20, 36, 8)
    assert {dataset.samples[row].identity for row in trials[1].query} == {"1_002", "2_003"}
    assert reid_core.evaluate(archive.parent, "whosv2", trials=1).queries == 10


def test_a_cut_off_archive_is_refused(archive):
    archive.write_bytes(archive.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut short"):
        trials_of(archive)


NAMES = [f"1_{person:03d}_{view}_0{view}.png" for person in range(1, 7) for view in (1, 2)]


def test_extracted_images_get_twenty_random_trials_and_a_part_is_called_indicative(tmp_path):
    write_pictures(tmp_path / "images_detected", NAMES)
    dataset, trials, notes = trials_of(tmp_path)
    assert (len(trials), dataset.evaluator) == (20, "cmc(gallery=single)")
    assert {(len(t.train), len(t.query), len(t.gallery)) for t in trials} == {(6, 3, 3)}
    assert "indicative" in notes[0]


def test_the_new_protocol_reads_its_authors_split(tmp_path):
    write_pictures(tmp_path / "images_detected", NAMES)
    with pytest.raises(InputError, match="cuhk03_new_protocol_config_detected"):
        trials_of(f"cuhk03(protocol=new):{tmp_path}")
    (tmp_path / "cuhk03_new_protocol_config_detected.mat").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="Cannot read the matrix filelist"):
        trials_of(f"cuhk03(protocol=new):{tmp_path}")
    split = {"train_idx": [1, 2, 3, 4], "query_idx": [5, 7], "gallery_idx": [6, 8, 9]}
    files = np.array(NAMES, object)[:, None]
    savemat(tmp_path / "cuhk03_new_protocol_config_detected.mat", {"filelist": files, **split})
    _, (trial,), _ = trials_of(f"cuhk03(protocol=new):{tmp_path}")
    assert (list(trial.query), list(trial.gallery)) == ([4, 6], [5, 7, 8])


def test_cuhk03_np(tmp_path):
    names = [
        "bounding_box_train/0001_c1_1.png",
        "query/0003_c1_22.png",
        "bounding_box_test/0003_c2_26.png",
    ]
    for kind in ("detected", "labeled"):
        write_pictures(tmp_path / kind, names)
    assert "detected" in trials_of(tmp_path)[0].samples[0].path
    dataset, trials, _ = trials_of(f"cuhk03(boxes=labeled):{tmp_path}")
    assert ("labeled" in dataset.samples[0].path, len(trials), dataset.evaluator) == (
        True,
        1,
        "cmc",
    )
