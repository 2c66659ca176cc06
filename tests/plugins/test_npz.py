import shutil

import numpy as np
import pytest

import reid_core
from helpers import write_demo, write_pictures
from reid_core import InputError

OPTIONS = {"metric": "xqda(reg=0.1)", "trials": 2}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_demo(tmp_path / "crops", 8)


def shuffled(data, rng, keep):
    arrays = reid_core.extract(data.name, "whosv2")
    order = rng.permutation(len(arrays["path"]))
    return {name: arrays[name][order] for name in ("features", keep)}


@pytest.mark.parametrize("by", ["path", "digest"])
def test_shuffled_rows_mix_and_score_as_the_descriptor_does(data, rng, by):
    np.savez("e.npz", **shuffled(data, rng, by))
    moved = shutil.move(data, "renamed") if by == "digest" else data
    expected = reid_core.evaluate(moved, "gog+whosv2", **OPTIONS)
    assert reid_core.evaluate(moved, "gog+npz(path=e.npz)", **OPTIONS).scores == expected.scores


def test_a_folder_of_files_from_another_machine_serves(data, rng, tmp_path):
    arrays = shuffled(data, rng, "path")
    paths = np.array([f"D:\\old\\{p}".replace("/", "\\") for p in arrays["path"]])
    (tmp_path / "parts").mkdir()
    for half in (0, 1):
        np.savez(f"parts/{half}.npz", features=arrays["features"][half::2], path=paths[half::2])
    with pytest.raises(InputError, match=r"no row for .*It has D:/old/crops/.*strip"):
        reid_core.evaluate(data, "npz(path=parts)", **OPTIONS)
    found = reid_core.evaluate(data, "npz(path=parts, strip='D:\\old')", **OPTIONS)
    assert found.scores == reid_core.evaluate(data, "whosv2", **OPTIONS).scores


def test_a_missing_or_changed_image_is_named(data):
    arrays = reid_core.extract(data, "whosv2", output="e.npz")
    changed = data / arrays["path"][3]
    changed.write_bytes(changed.read_bytes() + b"\0")
    with pytest.raises(InputError, match=f"no row for .*{changed.name}"):
        reid_core.evaluate(data, "npz(path=e.npz)", **OPTIONS)


def test_copies_keep_their_own_rows_and_a_new_file_is_read_anew(tmp_path):
    (first,) = write_pictures(tmp_path, ["a.png"])
    files, path = [first, shutil.copy(first, tmp_path / "b.png")], tmp_path / "e.npz"
    for features in ([[1, 2], [3, 4]], [[5, 6], [7, 8]]):
        np.savez(path, features=features, path=["a.png", "b.png"])
        assert reid_core.extract(files, f"npz(path='{path}')")["features"].tolist() == features


@pytest.mark.parametrize(
    ("paths", "message"),
    [(None, "Add an array path"), (["1.png", "2.png"], "fits both"), (["1.png"] * 2, "different")],
)
def test_rows_are_never_guessed(tmp_path, paths, message):
    files, path = write_pictures(tmp_path, ["a/1.png", "b/1.png"]), tmp_path / "e.npz"
    np.savez(path, features=np.eye(2), **({"path": paths} if paths else {}))
    with pytest.raises(InputError, match=message):
        reid_core.extract(files, f"npz(path='{path}')")
    with pytest.raises(InputError, match="takes no input"):
        reid_core.extract(files, f"npz(retinex, path='{path}')")


def test_a_model_embeds_the_images_that_it_has_rows_for(data, rng):
    np.savez("e.npz", **shuffled(data, rng, "path"))
    ours, theirs = (reid_core.fit(data, f, "xqda(reg=0.1)") for f in ("whosv2", "npz(path=e.npz)"))
    found, expected = (reid_core.embed(model, data)["features"] for model in (theirs, ours))
    assert found == pytest.approx(expected, abs=1e-5)
