import shutil
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from reid_core import Gallery, InputError
from reid_core.data.dataset import Dataset
from reid_demo.generator import Demo
from sightings import grouping, rows, sightings

DAY = timedelta(days=1)


def traces(gallery, condition):
    """Pieces of all that is stored of these images."""
    found = rows(
        gallery,
        f"""SELECT substr(e.vector, 1, 32), substr(m.vector, 1, 32), substr(jpeg, -64),
        substr(content, 100, 32), digest, CAST(path AS BLOB) FROM images
        JOIN embeddings e USING (id) JOIN thumbnails USING (id) JOIN crops USING (id)
        JOIN means m ON m.id = track WHERE {condition}""",
    )
    return [trace for row in found for trace in row]


def left(pieces, folder):
    content = b"".join(file.read_bytes() for file in folder.iterdir())
    return sum(piece in content for piece in pieces)


@pytest.mark.parametrize(
    ("now", "day"),
    [(datetime.now(UTC), DAY), (datetime.now(), DAY), (time.time(), DAY.total_seconds())],
    ids=["zoned", "local", "unix"],
)
def test_expiry_erases_all_that_is_old_and_nothing_else(model, tmp_path, reid, now, day):
    gallery = Gallery(tmp_path / "g.db", model)
    gallery.add(sightings(4, start=now - 34.05 * day, step=day))
    gallery.merge("unnamed-4", "unnamed-6"), gallery.rename("unnamed-1", "Adelheid")
    gallery.answer(1, 7, False)
    old = [b"Adelheid", *traces(gallery, "images.id <= 9")]
    assert left(old, tmp_path) > 0.9 * len(old)
    assert "Images: 9." in reid("gallery", "remove", gallery.path, "--older-than", "30d").out
    assert left(old, tmp_path) == 0
    assert (gallery.list()["unnamed-5"], grouping(gallery)["unnamed-4"]) == (1, [6])
    assert rows(gallery, "SELECT * FROM pairs") == []
    before = gallery.path.read_bytes()
    assert gallery.remove(older_than=30 * DAY) == 0
    assert gallery.path.read_bytes() == before
    with pytest.raises(InputError, match="no correction"):
        gallery.undo()


def test_an_image_with_no_date_is_as_old_as_its_add(model, tmp_path, monkeypatch):
    gallery = Gallery(tmp_path / "g.db", model)
    gallery.add(sightings(2))
    assert gallery.remove(older_than="1h") == 0
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert gallery.remove("unnamed-1", older_than="1 hour") == 2
    assert gallery.remove(older_than="60min") == 10


@pytest.mark.parametrize("age", ["30", "1m", "-1d", "", -DAY, None])
def test_an_unclear_age_erases_nothing(tracked, age):
    with pytest.raises(InputError, match=r"30d|Say what"):
        tracked.remove(older_than=age)
    assert tracked.overview().images == 24


def test_several_people_and_tracks_go_together_or_not_at_all(tracked):
    with pytest.raises(InputError, match="nobody"):
        tracked.remove(["unnamed-1", "ann"])
    with pytest.raises(InputError, match="Say what"):
        tracked.remove([], older_than="1s")
    assert tracked.remove(["unnamed-1", "unnamed-2"], tracks=[3]) == 6


def test_an_erased_name_is_not_kept_as_somebody_elses_former_one(tracked, tmp_path):
    tracked.rename("unnamed-1", "Adelheid"), tracked.rename("Adelheid", "bob")
    tracked.rename("unnamed-4", "Adelheid")
    tracked.remove("Adelheid")
    assert left([b"Adelheid"], tmp_path) == 0


def test_the_model_forgets_a_known_stranger_who_was_renamed(model, tmp_path):
    gallery = Gallery(tmp_path / "g.db", model)
    everyone = Demo(identities=60).generate().samples
    gallery.add(Dataset([replace(s, identity=f"p{s.identity}") for s in everyone[:120]]))
    names = list(gallery.list())
    gallery.remove(names[:-1])
    kept = {row.tobytes() for row in Gallery(gallery.path).model.calibration.embeddings}
    gone = [row.tobytes() for row in model.calibration.embeddings if row.tobytes() not in kept]
    assert gone
    assert left(gone, tmp_path) == 0
    assert Gallery(gallery.path, model).search(Dataset(everyone[:1]))[0].matches


def by_link(path):
    (path.parent / "elsewhere").mkdir()
    (link := path.parent / "elsewhere/link.db").symlink_to(path)
    return link


def renamed(path):
    return path.rename(path.with_name("renamed.db"))


def moved(path):
    (path.parent / "elsewhere").mkdir()
    return path.rename(path.parent / "elsewhere/moved.db")


@pytest.mark.parametrize("other_way", [by_link, renamed, moved])
def test_erasure_reaches_the_index_under_any_name(tracked, tmp_path, other_way):
    pytest.importorskip("faiss")
    index = tracked.index()
    shutil.copy(index, index.with_name(f".{index.name}.0123abcd.partial"))
    (theirs := tmp_path / "site.db.my-own-index-001.faiss").touch()
    Gallery(other_way(tracked.path)).remove("unnamed-1")
    assert list(tmp_path.rglob("*.faiss*")) == [theirs]


def test_erasing_from_a_copy_leaves_the_originals_index(tracked, tmp_path):
    pytest.importorskip("faiss")
    index = tracked.index()
    Gallery(shutil.copy(tracked.path, tmp_path / "copy.db")).remove("unnamed-1")
    assert index.exists()
