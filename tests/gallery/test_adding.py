import io
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

import reid_core
from helpers import write_pictures
from reid_core import Gallery, InputError
from reid_core.data.dataset import Dataset, Sample
from reid_core.gallery import gallery_file
from sightings import grouping, rows, sightings


@pytest.fixture
def empty(model, tmp_path):
    return Gallery(tmp_path / "new.db", model)


def changed(data, **labels):
    return [replace(sample, **labels) for sample in data.samples]


def test_each_unlabelled_track_is_one_new_person(tracked, reid):
    assert tracked.list() == {f"unnamed-{n}": 2 for n in range(1, 13)}
    tracked.merge("unnamed-3", "unnamed-2")
    shown = reid("gallery", "show", tracked.path, "unnamed-3", "--json").json
    assert [
        [row[key] for key in ("camera", "track", "start", "end", "images")] for row in shown
    ] == [
        ["hall", "1", "2026-03-01T01:00:00+00:00", "2026-03-01T01:06:00+00:00", 2],
        ["yard", "1", "2026-03-01T02:00:00+00:00", "2026-03-01T02:06:00+00:00", 2],
    ]
    assert "@2" in reid("gallery", "show", tracked.path, "unnamed-3").out
    assert "now 'unnamed-3'" in reid("gallery", "show", tracked.path, "unnamed-2").err


def test_a_track_number_used_again_is_somebody_else(empty):
    empty.add([sightings(2), sightings(2, seed=4)])
    empty.add(sightings(2, seed=5))
    assert list(empty.list().values()) == [2] * 18


@pytest.mark.parametrize(("recording", "second"), [("monday", slice(1, 2)), (None, slice(2))])
def test_a_track_goes_on_within_its_recording_or_from_a_shared_picture(empty, recording, second):
    crops = changed(sightings(2), recording=recording)
    empty.add(Dataset(crops[:1]))
    empty.add(Dataset(crops[second]))
    assert [(track.images, track.end) for track in empty.show("unnamed-1")] == [(2, 10)]


def test_a_label_on_one_crop_names_its_track(empty):
    first, *others = sightings(2).samples[:4]
    empty.add(Dataset([*others, replace(first, identity="ann")]))
    assert sorted(empty.list().items())[0] == ("ann", 2)


def test_a_generated_name_is_never_given_twice(tracked):
    tracked.remove("unnamed-12")
    tracked.rename("unnamed-1", "unnamed-13")
    tracked.add(Dataset(changed(sightings(2, seed=9), time=None)[:2]))
    assert grouping(tracked)["unnamed-14"] == [13]


def test_known_pictures_under_another_name_are_refused(empty, tmp_path):
    old, new = write_pictures(tmp_path, ["1.png", "2.png"])
    empty.add(old, identity="alcie")
    with pytest.raises(InputError, match="gallery rename"):
        empty.add([old, new], identity="alice")
    assert empty.list() == {"alcie": 1}


def test_a_rename_sticks_when_the_data_keeps_the_old_name(empty, tmp_path, caplog):
    old, new = write_pictures(tmp_path, ["1.png", "2.png"])
    empty.add(old, identity="alcie")
    empty.rename("alcie", "alice")
    empty.add([old, new], identity="alcie")
    assert empty.list() == {"alice": 2}
    assert "alice, not alcie" in caplog.text


def test_a_picture_that_the_data_gives_to_two_people_is_nobodys(empty, tmp_path, caplog):
    write_pictures(tmp_path / "in", ["ann/1.png", "ann/2.png", "bob/1.png"])
    shutil.copy(tmp_path / "in/ann/2.png", tmp_path / "in/bob/2.png")
    empty.add(tmp_path / "in")
    assert empty.list() == {"ann": 1, "bob": 1}
    assert "ann and bob" in caplog.text


@pytest.mark.parametrize(
    "names", [["ann/front.png", "bob/front.png"], ["1.png", "2.png"], ["IMG_0412.png"]]
)
def test_a_file_name_that_tells_nobody_is_refused(empty, tmp_path, names):
    with pytest.raises(InputError, match="--identity"):
        empty.add(write_pictures(tmp_path, names))
    assert not empty.path.exists()


def test_any_other_file_name_is_a_persons(empty, tmp_path):
    empty.add(write_pictures(tmp_path, ["ann.png", "1042.png", "2077.png"]))
    assert list(empty.list()) == ["1042", "2077", "ann"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_picture_and_its_embedding_are_one_image(empty, site, order):
    first, second = [site / "enrolled", reid_core.embed(empty.model, site / "enrolled")][::order]
    assert (empty.add(first).added, empty.add(second).unchanged) == (32, 32)
    assert all(empty.pictures(range(1, 33)).values())


def test_add_says_what_it_read(site, tmp_path, reid):
    run = reid(
        "gallery",
        "add",
        tmp_path / "g.db",
        site / "enrolled",
        "--model",
        site / "site.reid",
        "--json",
    )
    assert [run.json["data"][key] for key in ("images", "identities", "cameras")] == [32, 8, 2]
    assert run.json["data"]["labels_from"]
    assert (tmp_path / "g.db").stat().st_mode & 0o077 == 0


def test_clocks_are_never_mixed(tracked):
    with pytest.raises(InputError, match="one kind"):
        tracked.add(sightings(2, seed=9))
    assert tracked.overview().images == 24


@pytest.mark.parametrize("extra", [{}, {"comment": b"at home"}, {"xmp": b"at home"}])
def test_a_crop_is_kept_exactly_but_without_metadata(empty, rng, extra):
    file = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (64, 32, 3), np.uint8)).save(file, "JPEG", **extra)
    empty.add(Dataset([Sample("upload", "ann", pixels=file.getvalue)]))
    ((kept,),) = rows(empty, "SELECT content FROM crops")
    assert Image.open(io.BytesIO(kept)).tobytes() == Image.open(file).tobytes()
    assert (kept == file.getvalue()) == (not extra)
    assert b"at home" not in empty.path.read_bytes()


def test_a_model_is_stored_in_parts(empty, monkeypatch):
    monkeypatch.setattr(gallery_file, "_MODEL_PART", 10_000)
    empty.add(sightings(2))
    assert rows(empty, "SELECT max(length(content)) FROM model") == [(10_000,)]
    assert Gallery(empty.path).model.content == empty.model.content


def test_people_come_in_pages_with_the_most_seen_first(tracked):
    tracked.merge("unnamed-7", "unnamed-8", "unnamed-9"), tracked.merge("unnamed-4", "unnamed-5")
    tracked.rename("unnamed-4", "Łucja 100%")
    page = tracked.people(1, 2)
    assert ([p.name for p in page.people], page.total) == (["Łucja 100%", "unnamed-1"], 9)
    assert tracked.people(containing="łu").people == [tracked.person("Łucja 100%")]
    assert tracked.people(containing="%").total == 1
    top = tracked.people().people[0]
    assert (top.tracks, top.images, top.start) == (3, 6, datetime(2026, 3, 1, 6, tzinfo=UTC))
    assert [track.identity for track in tracked.tracks(images=[top.cover])] == [top.name]
    assert [bool(jpeg) for jpeg in tracked.pictures([top.cover, 10**30]).values()] == [True, False]
