from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import reid_core
from reid_core import Gallery
from reid_core.data.dataset import Dataset
from reid_core.data.tracks import codes
from reid_core.gallery import linking
from reid_demo.generator import Demo
from reid_link.evaluator import LinkScores


@pytest.fixture(scope="module")
def model():
    return reid_core.fit("demo(identities=60, cameras=4, seed=5)", "whosv2")


@pytest.fixture(scope="module")
def crops():
    samples = Demo(identities=40, cameras=4, seed=5).generate().samples
    return sorted((replace(s, pixels=s.pixels().copy) for s in samples), key=lambda s: s.time)


@pytest.fixture
def gallery(tmp_path, model):
    return Gallery(tmp_path / "site.db", model)


def add(gallery, crops):
    gallery.add(Dataset([replace(crop, identity=None) for crop in crops]))


def owners(gallery):
    return {track.track: name for name in gallery.list() for track in gallery.show(name)}


def f_score(gallery, crops):
    found, truth = owners(gallery), {crop.track: crop.identity for crop in crops}
    sides = codes([*found.values()]), codes([truth[track] for track in found])
    return LinkScores().score(*sides, np.ones(len(found))).figures["bcubed_f"]


@pytest.mark.parametrize("whole", [linking.WHOLE, 0])
def test_later_tracks_join_people_who_keep_their_names(gallery, crops, monkeypatch, whole):
    monkeypatch.setattr(linking, "WHOLE", whole)
    late = {crop.track for crop in crops if crop.camera == "4" and crop.identity < "0013"}
    add(gallery, [crop for crop in crops if crop.track not in late])
    gallery.link()
    gallery.rename(owners(gallery)["1"], "ann")
    before = owners(gallery)
    add(gallery, [crop for crop in crops if crop.track in late])
    outcome = gallery.link()
    assert {link.track for link in outcome.links} == late
    assert before.items() < owners(gallery).items()
    assert sum(link.identity in before.values() for link in outcome.links) >= 11
    assert (outcome.tracks, outcome.people) == (160, len(gallery.list()))
    assert f_score(gallery, crops) > 88
    assert not gallery.link().links


def test_corrections_bind_later_links_and_are_not_asked_again(gallery, crops):
    add(gallery, crops)
    ids = {track.track: track.id for track in gallery.tracks(range(1_000))}
    gallery.answer(ids["1"], ids["2"], False)
    gallery.answer(ids["21"], ids["401"], True)
    gallery.link()
    found = owners(gallery)
    assert found["1"] != found["2"]
    assert found["21"] == found["401"]
    asked = set()
    while questions := gallery.questions(1):
        pair = questions[0].first.id, questions[0].second.id
        assert frozenset(pair) not in asked
        asked.add(frozenset(pair))
        gallery.answer(*pair, None)
    assert asked


def test_a_link_can_be_undone(gallery, crops, reid):
    add(gallery, crops)
    told = reid("gallery", "link", gallery.path, "--json").json
    assert told["people"] < 60
    assert {"camera", "track", "identity", "confidence", "start", "end"} <= told["links"][0].keys()
    gallery.undo()
    assert len(gallery.list()) == gallery.overview().unlinked == 160


def test_search_prefers_the_lookalike_who_could_have_walked_here(gallery, crops):
    first, second = (next(c for c in crops if (c.identity, c.camera) == ("0001", n)) for n in "12")
    picture = first.pixels()
    picture[0, 0] += 1
    early = first.time - timedelta(minutes=10)
    twin = replace(first, path="twin", identity="twin", track="x", time=early, pixels=picture.copy)
    gallery.add(Dataset([first, twin]))

    def ranking(**changes):
        (answer,) = gallery.search(Dataset([replace(second, **changes)]))
        return [match.identity for match in answer.matches]

    assert ranking() == ["0001", "twin"]
    assert ranking(time=second.time - timedelta(minutes=10)) == ["twin", "0001"]
    assert ranking(camera="new") == ranking(time=None) == ranking(time=5.0)
