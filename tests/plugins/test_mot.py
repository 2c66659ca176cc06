import cv2
import numpy as np
import pytest
from PIL import Image

import reid_core
from helpers import demo_images
from reid_core import Gallery, InputError
from reid_mot.boxes import BoxFile

ROWS = ["1,1,1,1,64,128,1", "1,2,65,1,64,128,1", "2,1,65,1,64,128,1", "2,2,1,1,64,128,1"]


@pytest.fixture
def sequence(tmp_path):
    """Two people who swap places, as MOTChallenge lays them out and as a lossless video."""
    first, second = demo_images(2)
    frames = [np.hstack([first, second]), np.hstack([second, first])]
    for folder in ("img1", "gt"):
        (tmp_path / folder).mkdir()
    video = cv2.VideoWriter(
        str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 5, (128, 128)
    )
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(tmp_path / "img1" / f"{number:06d}.png")
        video.write(np.ascontiguousarray(frame[..., ::-1]))
    video.release()
    for name in ("gt/gt.txt", "clip.txt"):
        (tmp_path / name).write_text("\n".join([*ROWS, "2,3,500,1,64,128,1", "2,4,9,9,0,50,1"]))
    return tmp_path


@pytest.mark.parametrize("source", ["", "clip.avi"])
def test_crops_are_the_people_and_empty_boxes_keep_their_rows(site, sequence, source):
    model = reid_core.load_model(site / "site.reid")
    arrays = reid_core.embed(model, f"mot(ids=local):{sequence / source}")
    expected = model.embed(demo_images(2), channels="rgb")[[0, 1, 0, 1]]
    np.testing.assert_allclose(arrays["features"][:4], expected, atol=1e-4)
    assert arrays["valid"].tolist() == [True] * 4 + [False] * 2
    assert np.isnan(arrays["features"][4:]).all()
    assert reid_core.score(arrays).scores["rank1"] == 100


def test_a_track_is_one_query(site, sequence, tmp_path):
    gallery = Gallery(tmp_path / "people.db", site / "site.reid")
    for name, image in zip(("ann", "bob"), demo_images(2), strict=True):
        gallery.add(image, identity=name, channels="rgb")
    found = [(a.track, a.identity, a.images, a.valid) for a in gallery.search(sequence)]
    assert found[:3] == [("1", "ann", 2, True), ("2", "bob", 2, True), ("3", None, 0, False)]


@pytest.mark.parametrize("source", ["img1", "clip.avi"])
def test_a_box_past_the_last_frame_is_an_error(sequence, source):
    (sequence / "late.txt").write_text("3,1,1,1,9,9")
    with pytest.raises(InputError, match="frame 3"):
        reid_core.extract(f"mot(boxes='{sequence / 'late.txt'}'):{sequence / source}", "whosv2")


@pytest.mark.parametrize(
    "text",
    [
        "1,2,11.5,21,30,40,-1",
        "\ufeff1, 2, 11.5, 21, 30, 40\r\n\r\n",
        "2027 tracks\nframe;id;x;y;w;h\n1;2;11,5;21;30;40\n;;;;;",
        "1.0 2.0 1.15e1 21 30 40",
        "1,2,11.5,21,30,40,1,1,0.8\n1,3,5,5,5,5,0,7,1",
    ],
)
def test_reads_box_files_as_people_save_them(tmp_path, text):
    (tmp_path / "boxes.txt").write_text(text, "utf-8")
    file = BoxFile(tmp_path / "boxes.txt")
    (row,) = (row for line, row in file.detections.items() if line not in file.ignored_lines())
    assert (row.frame, row.track, row.box) == (1, "2", (10.5, 20, 30, 40))


@pytest.mark.parametrize("row", ["1,2,3", "-1,1,5,5,5,5", "2,ann,5,5,5,5"])
def test_a_bad_row_is_named(tmp_path, row):
    (tmp_path / "boxes.txt").write_text(f"{ROWS[0]}\n{row}")
    with pytest.raises(InputError, match="line 2"):
        BoxFile(tmp_path / "boxes.txt")
