"""Galleries that released versions wrote. Never write these fixtures again."""

import json
import shutil
import sqlite3
from dataclasses import asdict
from pathlib import Path

import pytest

from reid_core import ContradictionError, Gallery
from reid_core.gallery import summaries
from sightings import grouping, rows

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUERIES = FIXTURES / "format-1/queries"


@pytest.fixture
def old(tmp_path):
    return Gallery(shutil.copy(FIXTURES / "format-1/people.db", tmp_path))


def test_format_1_migrates_whole_and_becomes_private(old):
    same = "SELECT * FROM embeddings JOIN thumbnails USING (id)", "SELECT * FROM model"
    before = [rows(old, query) for query in same]
    images = rows(old, "SELECT id, digest, identity, camera, path, box FROM images")
    assert sum(old.list().values()) == len(images)
    assert rows(old, "PRAGMA user_version") == [(2,)]
    assert [rows(old, query) for query in same] == before
    assert images == rows(
        old,
        """SELECT images.id, digest, people.name, camera, path, box FROM images JOIN tracks ON
        tracks.id = track JOIN people ON people.id = person ORDER BY images.id""",
    )
    assert old.path.stat().st_mode & 0o077 == 0


def test_a_migration_that_fails_changes_nothing(old, monkeypatch):
    def full(*_):
        raise OSError("disk full")

    before = old.path.read_bytes()
    monkeypatch.setattr(summaries, "recount", full)
    with pytest.raises(OSError, match="disk full"):
        old.list()
    assert old.path.read_bytes() == before


def test_a_read_only_format_1_is_searched_as_it_is(old, tmp_path, monkeypatch):
    expected = Gallery(shutil.copy(old.path, tmp_path / "copy.db")).search(QUERIES)
    connect, before = sqlite3.connect, old.path.read_bytes()
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, **options: connect(f"{path.as_uri()}?mode=ro", uri=True, **options),
    )
    assert old.search(QUERIES) == old.search(QUERIES) == expected
    assert old.show("0001")[0].images == 2
    with pytest.raises(OSError, match="readonly"):
        old.rename("0001", "ann")
    assert old.path.read_bytes() == before


def test_a_migrated_gallery_is_refitted_from_its_thumbnails(old, caplog):
    old.refit(calibrate=False)
    assert "Only thumbnails" in caplog.text
    assert old.search(QUERIES / "0001.png")[0].matches[0].identity == "0001"


def test_format_2_keeps_its_people_answers_and_corrections(tmp_path):
    gallery = Gallery(shutil.copy(FIXTURES / "format-2/site.db", tmp_path))
    expected = json.loads((FIXTURES / "format-2/contents.json").read_text())
    shown = {name: [asdict(track) for track in gallery.show(name)] for name in gallery.list()}
    assert json.loads(json.dumps(shown, default=str)) == expected["people"]
    for answer, matches in zip(gallery.search(QUERIES, top=3), expected["matches"], strict=True):
        assert [[m.id, pytest.approx(m.distance, 0.01)] for m in answer.matches] == matches
    with pytest.raises(ContradictionError):
        gallery.merge("ann", "unnamed-4")
    assert [gallery.undo().description for _ in expected["log"]] == expected["log"]
    assert grouping(gallery) == {f"unnamed-{n}": [n] for n in range(1, 10)}
