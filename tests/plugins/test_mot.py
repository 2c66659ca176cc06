import shutil
import struct
from datetime import datetime

import cv2
import numpy as np
import pytest
from PIL import Image

import reid_core
from helpers import demo_images
from reid_core import Gallery, InputError
from reid_core.data.manifests import write_manifest
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_together
from reid_mot.boxes import BoxFile

ROWS = ["1,1,1,1,64,128,1", "1,2,65,1,64,128,1", "2,1,65,1,64,128,1", "2,2,1,1,64,128,1"]


def crops():
    """One for each of the rows. They differ a little, since a copy would be no match."""
    return np.concatenate([demo_images(2), demo_images(2) ^ 1])


@pytest.fixture
def sequence(tmp_path):
    """Two people who swap places, as MOTChallenge lays them out and as a lossless video."""
    frames = [np.hstack(crops()[[0, 1]]), np.hstack(crops()[[3, 2]])]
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
    expected = model.embed(crops(), channels="rgb")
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


def read(*data):
    return open_together(data, Planner()).samples


def read_rows(sequence, rows, name="tracks.txt", settings="", source="img1"):
    (sequence / name).write_text("\n".join(rows))
    return read(f"mot(boxes='{sequence / name}', {settings}):{sequence / source}")


@pytest.mark.parametrize(
    ("name", "tails", "kept"),
    [
        ("gt/gt.txt", ["1.000000,1.0,1.0", "0.000000,1.0,1.0"], 1),
        ("gt/gt.txt", ["1,1,1.0", "1,12,1.0"], 1),
        ("gt/gt.txt", ["1,-1,-1,-1", "0,-1,-1,-1"], 1),
        ("gt/gt.txt", ["1,1,2,0", "1,4,5,0"], 2),
        ("tracks.txt", ["0,0,-1", "0,0,-1"], 2),
        ("tracks.txt", ["0.9,1,-1", "0,2,-1"], 2),
    ],
)
def test_only_ground_truth_has_a_flag_and_a_class(sequence, name, tails, kept):
    rows = [f"1,{n},1,1,64,128,{tail}" for n, tail in enumerate(tails, 1)]
    assert [sample.track for sample in read_rows(sequence, rows, name)] == ["1", "2"][:kept]


@pytest.mark.parametrize(
    ("name", "settings", "people"),
    [("t.txt", "", 0), ("gt/gt.txt", "", 4), ("t.txt", "ids=local", 4), ("t.txt", "ids=global", 2)],
)
def test_numbers_belong_to_their_recording_unless_global(sequence, name, settings, people):
    samples = [
        sample
        for source in ("img1", "clip.avi")
        for sample in read_rows(sequence, ROWS, name, f"camera=3, {settings}", source)
    ]
    assert len({sample.track_key for sample in samples}) == 4
    assert len({sample.identity for sample in samples} - {None}) == people
    assert {sample.camera for sample in samples} == {"3"}


def test_a_recording_keeps_its_name_through_a_move(sequence, tmp_path_factory):
    copy = shutil.copytree(sequence, tmp_path_factory.mktemp("moved") / sequence.name)
    assert read(copy)[0].recording == read(sequence)[0].recording
    Image.new("RGB", (128, 128)).save(copy / "img1/000001.png")
    assert read(copy)[0].recording != read(sequence)[0].recording


def test_frames_may_count_from_zero(sequence):
    expected = read_rows(sequence, ROWS)
    early = [f"{int(row[0]) - 1}{row[1:]}" for row in ROWS]
    assert read_rows(sequence, early) == expected
    assert {s.frame for s in read_rows(sequence, early[2:], settings="first_frame=0")} == {2}


def test_a_header_is_obeyed(sequence):
    rows = ["x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,frame_index"]
    (sample,) = read_rows(sequence, [*rows, "64.0,0.0,128.0,128.0,0,0.91,7,2"])
    assert (sample.box, sample.track, sample.frame) == ((64, 0, 64, 128), "7", 2)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ("60,40,120,120", "corners=true"),
        ("0.1,0.1,0.4,0.9", "fractions"),
        ("900,500,40,90", "outside"),
    ],
)
def test_boxes_that_must_mean_something_else_are_refused(sequence, box, message):
    with pytest.raises(InputError, match=message):
        read_rows(sequence, [f"1,{n},{box}" for n in range(4)])


def test_the_user_can_say_whether_boxes_are_corners(sequence):
    for answer, box in (("true", (60, 40, 60, 80)), ("false", (59, 39, 120, 120))):
        (sample,) = read_rows(sequence, ["1,1,60,40,120,120"], settings=f"corners={answer}")
        assert sample.box == box


@pytest.mark.parametrize(
    ("source", "settings", "second_frame"),
    [
        ("clip.avi", "start=10", 10.2),
        ("clip.avi", "start=0, fps=2", 0.5),
        ("", "start=2026-03-01T09:30:00", datetime(2026, 3, 1, 9, 30, 0, 250_000)),
        ("", "", None),
    ],
)
def test_times_come_from_the_start_and_the_rate(sequence, source, settings, second_frame):
    (sequence / "seqinfo.ini").write_text("[Sequence]\nframeRate=4\n")
    assert read_rows(sequence, ROWS, settings=settings, source=source)[2].time == second_frame


@pytest.mark.parametrize(
    ("settings", "message"),
    [("start=0", "frame rate"), ("fps=5", "needs start"), ("start=noon, fps=5", "ISO 8601")],
)
def test_no_time_is_invented(sequence, settings, message):
    with pytest.raises(InputError, match=message):
        read_rows(sequence, ROWS, settings=settings)


def test_a_video_may_have_any_suffix(sequence):
    assert len(read((sequence / "clip.avi").rename(sequence / "clip.dav"))) == 6


def test_a_video_is_turned_as_players_show_it(tmp_path):
    frame = np.zeros((32, 64, 3), np.uint8)
    frame[:, :32] = 255
    video = cv2.VideoWriter(str(tmp_path / "a.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 5, (64, 32))
    video.write(frame)
    video.release()
    content = bytearray((tmp_path / "a.mp4").read_bytes())
    quarter_turn = (0, 1 << 16, 0, -1 << 16, 0)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, *quarter_turn)
    (tmp_path / "a.mp4").write_bytes(content)
    (tmp_path / "a.txt").write_text("1,1,1,1,32,64")
    crop = read(tmp_path / "a.mp4")[0].pixels()
    assert crop.shape == (64, 32, 3)
    assert crop[:30].mean() > 200 > 50 > crop[34:].mean()


@pytest.mark.parametrize("first", [0, 1])
def test_a_manifest_picks_frames_from_a_video_and_is_written_back(sequence, first):
    rows = [f"clip.avi,{first + n},1,{64 * n},0,64,128" for n in (0, 1)]
    (sequence / "m.csv").write_text("\n".join(["video,frame,track,x,y,w,h", *rows]))
    samples = read(sequence / "m.csv")
    write_manifest(sequence / "again.csv", samples)
    assert read(sequence / "again.csv") == samples
    pixels = [sample.pixels() for sample in read(sequence / "again.csv")]
    np.testing.assert_array_equal(pixels, crops()[[0, 2]])
