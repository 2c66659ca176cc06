import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import reid_core
from helpers import SMALL_DEMO, Mean, demo_images, python, write_pictures
from reid_core import InputError, PluginError
from reid_core.data.dataset import Dataset
from reid_core.models import model_file
from reid_core.models.state import Packer
from reid_core.recipes.recipe import Recipe
from reid_core.toolkit import limits
from reid_demo.generator import Demo


@pytest.fixture(scope="module")
def model(site):
    return reid_core.load_model(site / "site.reid")


def rewritten(path, **changes):
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata() | changes
    arrays = safetensors.numpy.load_file(path)
    metadata["digest"] = model_file._digest(metadata, Packer(arrays))
    return safetensors.numpy.save(arrays, metadata)


def test_a_new_process_gets_the_same_embeddings_without_scikit_learn(tmp_path):
    features = ["gfv(cn(retinex), k=4)+whosv2", "lgfv(15d, k=4, dims=3)"]
    path, output = tmp_path / "m.reid", tmp_path / "e.npz"
    fitted = reid_core.fit(SMALL_DEMO, features, "xqda(reg=1e-3, stripes=2)", output=path)
    run = python("-X", "importtime", "-m", "reid_core", "embed", path, SMALL_DEMO, "-o", output)
    assert run.returncode == 0, run.stderr
    assert "sklearn" not in run.stderr
    with np.load(output) as saved:
        np.testing.assert_allclose(saved["features"], fitted.embed(SMALL_DEMO), atol=1e-5)


def test_a_model_carries_the_files_that_its_settings_name(tmp_path, declare):
    class Scaled(Mean):
        def __init__(self, table: Path):
            self.scale = np.loadtxt(table)

        def transform(self, images):
            return super().transform(images) * self.scale

    declare("descriptor", "scaled", Scaled)
    np.savetxt(tmp_path / "table.txt", np.arange(12))
    expression = f"scaled(table='{tmp_path / 'table.txt'}')"
    expected = reid_core.fit(SMALL_DEMO, expression, output=tmp_path / "m").embed(SMALL_DEMO)
    (tmp_path / "table.txt").unlink()
    np.testing.assert_array_equal(reid_core.load_model(tmp_path / "m").embed(SMALL_DEMO), expected)
    loaded = reid_core.load_model(tmp_path / "m")
    reid_core.fit(SMALL_DEMO, recipe=Recipe(**loaded.fitted.pipeline.recipe), output=tmp_path / "m")
    del loaded  # Its files go with it, so the refitted model must have its own.
    np.testing.assert_allclose(
        reid_core.load_model(tmp_path / "m").embed(SMALL_DEMO), expected, atol=1e-5
    )


def test_an_opencv_array_gives_its_files_vector(site, model):
    file = next(site.glob("enrolled/*/*.png"))
    array, expected = cv2.imread(str(file)), model.embed(file)
    np.testing.assert_array_equal(model.embed(array, channels="bgr"), expected)
    np.testing.assert_array_equal(model.embed(array[..., ::-1], channels="rgb"), expected)
    with Image.open(file) as image:
        np.testing.assert_array_equal(model.embed(image), expected)
    with pytest.raises(InputError, match="channels='bgr'"):
        model.embed(array)
    with pytest.raises(InputError, match="uint8"):
        model.embed(array / 255, channels="bgr")


def test_an_image_embeds_the_same_alone_or_in_a_batch():
    classic, images = reid_core.fit(SMALL_DEMO, metric="xqda(reg=1e-2)"), demo_images(9)
    alone = np.vstack([classic.embed(image, channels="rgb") for image in images])
    np.testing.assert_allclose(classic.embed(images, channels="rgb"), alone, atol=1e-4)


def test_boxes_that_cover_no_pixel_keep_their_rows(model, tmp_path):
    images = demo_images(2)
    frame = np.hstack(list(images))
    Image.fromarray(frame).save(tmp_path / "frame.png")
    boxes = [[64, 0, 64, 128], [5, 5, 0, 9], [-99, 0, 50, 50], [np.nan] * 4, [-9, -9, 73, 999]]
    for source in (frame, tmp_path / "frame.png"):
        vectors = model.embed(source, boxes=boxes, channels="rgb")
        np.testing.assert_allclose(vectors[[4, 0]], model.embed(images, channels="rgb"), atol=1e-4)
        assert np.isnan(vectors[1:4]).all()
        alone = [model.embed(source, boxes=[box], channels="rgb") for box in boxes]
        np.testing.assert_allclose(np.vstack(alone), vectors, atol=1e-4)
    assert model.embed(frame, boxes=[], channels="rgb").shape == (0, model.width)


def test_a_lone_picture_is_refused_as_one_of_several_is(model):
    picture = demo_images(1)[0]
    for pictures in ([picture[:0]], [picture[:0], picture]):
        with pytest.raises(InputError, match="covers no pixel"):
            model.embed(pictures, channels="rgb")
    with pytest.raises(InputError, match="at least 1"):
        model.embed(picture, channels="rgb", jobs=0)


def test_cosine_fits_on_a_folder_with_no_labels(tmp_path, reid):
    write_pictures(tmp_path / "loose", ["a.png", "b.png", "c.png"])
    run = reid("fit", tmp_path / "loose", "-f", "whosv2", "-m", "cosine", "-o", tmp_path / "m")
    assert (run.status, "not calibrated" in run.err) == (0, True)
    assert "3 tracks into 3 people" in reid("fit", tmp_path / "loose", "-o", tmp_path / "m").err


def test_eval_scores_a_saved_model_without_fitting(site, model, reid):
    result = reid("eval", site / "enrolled", "--model", site / "site.reid", "--json").json
    assert result["recipe"] == model.recipe
    assert result["choices"] == [model.choices] * 10
    samples = Demo(identities=9, seed=2).generate().samples
    data = Dataset([replace(s, split="query" if s.camera == "1" else "gallery") for s in samples])
    scores = reid_core.evaluate(data, model=model).scores
    assert scores == pytest.approx(reid_core.score(reid_core.embed(model, data)).scores)


def test_no_supervised_stage_sees_the_people_who_validate_or_calibrate(declare):
    seen = {}

    class Learns(Mean):
        def fit(self, training):
            seen["stage"] = len(training.labels)

    class Tunes:
        tunes = True

        def fit(self, features, labels, unseen):
            seen.update(metric=len(labels), unseen=len(unseen))

        def transform(self, features):
            return features

    declare("descriptor", "learns", Learns)
    declare("metric", "tunes", Tunes)
    fitted = reid_core.fit("demo(identities=40, cameras=2, images=1)", "learns", "tunes")
    assert seen == {"stage": 54, "unseen": 6, "metric": 60}
    assert len(fitted.calibration.names) == 10


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.read_bytes()[:-100], "cut short"),
        (lambda path: path.read_bytes()[:100], "cut short"),
        (lambda path: b"", "cut short"),
        (lambda path: b"\x80\x04 a pickle, which is never opened", "not a reid-core model"),
        (lambda path: rewritten(path, format_version="3"), "newer format version 3"),
        (lambda path: rewritten(path, means="[]"), "damaged"),
        (lambda path: rewritten(path, plugins=json.dumps({"x": ["reid-x", "3"]})), "reid-x 3"),
    ],
)
def test_a_bad_model_file_gets_its_cause(site, tmp_path, damage, message):
    (tmp_path / "bad.reid").write_bytes(damage(site / "site.reid"))
    with pytest.raises(InputError, match=message):
        reid_core.load_model(tmp_path / "bad.reid")


@pytest.mark.parametrize("version", [1, 2])
def test_one_changed_bit_is_noticed(site, tmp_path, version):
    old = Path(__file__).parents[1] / "fixtures" / "format-1"
    content = bytearray(((old if version == 1 else site) / "site.reid").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "bad.reid").write_bytes(content)
    with pytest.raises(InputError, match="does not match its digest"):
        reid_core.load_model(tmp_path / "bad.reid")


def test_a_failed_save_leaves_nothing(model, tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "m.reid")
    assert not list(tmp_path.iterdir())


def test_a_plugin_whose_state_would_be_lost_is_caught_before_saving(declare, tmp_path):
    class Forgets:
        def fit(self, features, labels):
            self.mean = features.mean(axis=0)

        def transform(self, features):
            return features - self.mean

    declare("metric", "forgets", Forgets)
    with pytest.raises(PluginError, match="forgets from toys"):
        reid_core.fit(SMALL_DEMO, "whosv2", "forgets", output=tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_fit_replaces_a_model_and_nothing_else(tmp_path):
    (picture,) = write_pictures(tmp_path, ["a.png"])
    with pytest.raises(InputError, match="is not a model"):
        reid_core.fit(SMALL_DEMO, "whosv2", output=picture)
    ids = [
        reid_core.fit(SMALL_DEMO, "whosv2", m, output=tmp_path / "m").id for m in ("xqda", "cosine")
    ]
    assert reid_core.load_model(tmp_path / "m").id == ids[1] != ids[0]


def test_a_job_too_large_for_memory_is_refused_after_one_image(declare, monkeypatch):
    seen = []

    class Counted(Mean):
        def transform(self, images):
            seen.append(len(images))
            return np.ones((len(images), 50_000))

    declare("descriptor", "counted", Counted)
    monkeypatch.setattr(limits, "memory_size", lambda: 1e8)
    with pytest.raises(InputError, match=r"needs about 0\.\d GB of memory.*narrower features"):
        reid_core.fit("demo(identities=600)", "counted")
    assert seen == [1]


def test_a_job_too_large_for_the_disk_is_refused(monkeypatch):
    monkeypatch.setattr(limits.shutil, "disk_usage", lambda _: type("Usage", (), {"free": 1e9}))
    with pytest.raises(InputError, match="TMPDIR"):
        reid_core.fit("demo(identities=1000)", "gfv(chs)", "xqda(dims=100)")
