import numpy as np
import pytest

from helpers import SMALL_DEMO
from reid_core import Gallery
from reid_core.gallery import index_file

pytest.importorskip("faiss")


@pytest.fixture
def gallery(site, tmp_path, rng):
    """Three thousand vectors near the model's known strangers."""
    made = Gallery(tmp_path / "people.db", site / "site.reid")
    known = made.model.calibration.embeddings
    features = known[rng.integers(len(known), size=3000)] + known.std() * rng.normal(
        size=(3000, known.shape[1])
    )
    made.add({"features": features, "identity": np.arange(3000) // 3, "model": made.model.id})
    return made


def found(gallery):
    return [{match.id for match in answer.matches} for answer in gallery.search(SMALL_DEMO)]


def test_the_index_finds_what_exact_search_does_and_can_be_lost(gallery):
    exact = found(gallery)
    path = gallery.index()
    assert np.mean([len(a & b) for a, b in zip(found(gallery), exact, strict=True)]) >= 9.8
    path.write_bytes(b"damaged")
    assert found(Gallery(gallery.path)) == exact
    path.unlink()
    assert found(Gallery(gallery.path)) == exact


def test_people_added_after_the_index_are_found(gallery):
    gallery.index()
    gallery.add(SMALL_DEMO, identity="late")
    assert {answer.matches[0].identity for answer in gallery.search(SMALL_DEMO)} == {"late"}


def test_remove_leaves_the_person_in_no_index(gallery):
    gallery.add(SMALL_DEMO, identity="leaving")
    old = gallery.index()
    gallery.search(SMALL_DEMO)
    gallery.remove("leaving")
    assert not old.exists()
    assert all(m.identity != "leaving" for a in gallery.search(SMALL_DEMO) for m in a.matches)


def test_a_large_gallery_is_indexed_unasked(gallery, monkeypatch):
    monkeypatch.setattr(index_file, "WORTHWHILE", 3000)
    gallery.add(SMALL_DEMO)
    assert len(list(gallery.path.parent.glob("*.faiss"))) == 1


def test_an_index_is_private_and_works_under_any_path(gallery, tmp_path):
    (tmp_path / "画像 é").mkdir()
    moved = Gallery(gallery.path.rename(tmp_path / "画像 é/люди.db"))
    path = moved.index()
    assert index_file.Index.open(path)
    assert path.stat().st_mode & 0o077 == 0
    assert {moved.index(), moved.path} == set(path.parent.iterdir())
