import io
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from reid_core import Gallery
from sightings import grouping


def parts(*paths):
    return [("file", (path.name, path.read_bytes())) for path in paths]


def good(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response):
    return response.status_code, response.json()["error"]


def watched(client, job, until):
    deadline = time.monotonic() + 60
    while not until(state := good(client.get(job.headers["Location"]))):
        assert time.monotonic() < deadline, state
        time.sleep(0.01)
    return state


@pytest.mark.parametrize(
    "options",
    [{}, {"top": 3, "camera": "hall", "since": "2026-03-01T02:00Z", "false_match_rate": 0.5}],
)
def test_search_answers_as_the_command_does(client, gallery, visitors, reid, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    (expected,) = reid("search", gallery.path, visitors[0], "--json", *flags).json
    found = good(client.post("/api/search", files=parts(visitors[0]), data=options))
    assert found == [expected | {"query": visitors[0].name}]


def test_people_and_timelines_answer_as_the_commands_do(client, gallery, reid):
    assert good(client.get("/api/people")) == reid("gallery", "list", gallery.path, "--json").json
    shown = reid("gallery", "show", gallery.path, "alice", "--json").json
    timeline = good(client.get("/api/timeline?name=alice"))
    assert [{key: track[key] for key in shown[0]} for track in timeline] == shown
    page = good(client.get("/api/people/page?limit=2"))
    assert (page["total"], [p["name"] for p in page["people"]]) == (10, ["alice", "unnamed-4"])
    cover = client.get(f"/api/pictures/{page['people'][0]['cover']}")
    assert Image.open(io.BytesIO(cover.content)).size == (64, 128)


def test_embed_gives_the_models_vectors(client, gallery, visitors):
    embedded = good(client.post("/api/embed", files=parts(*visitors[:2])))
    assert embedded["model"] == gallery.model.id
    np.testing.assert_array_equal(embedded["embeddings"], gallery.model.embed(visitors[:2]))


def test_add_takes_each_label_once_or_for_each_file(client, gallery, visitors):
    labels = {
        "identity": ["bob", "", "bob"],
        "camera": "gate",
        "track": ["1", "2", "1"],
        "time": [f"2026-03-02T09:00:0{second}Z" for second in range(3)],
    }
    added = good(client.post("/api/add", files=parts(*visitors[:3]), data=labels))
    assert (added["added"], added["data"]["tracks"]) == (3, 2)
    (track,) = gallery.show("bob")
    assert (track.camera, track.images, (track.end - track.start).seconds) == ("gate", 2, 2)
    assert gallery.overview().people == 12


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({}, "Name them with an identity"),
        ({"identity": ["a", "b"]}, "2 values of identity for 3 files"),
        ({"identity": "a", "time": "noon"}, "neither seconds nor ISO 8601"),
        ({"identity": "a", "time": "12"}, "must be of one kind"),
        ({"identiy": "a"}, "identiy: Extra inputs"),
    ],
)
def test_a_bad_add_changes_nothing(client, gallery, visitors, labels, cause):
    before = gallery.revision
    response = client.post("/api/add", files=parts(*visitors[:3]), data=labels)
    assert response.is_client_error
    assert cause in response.json()["detail"]
    assert gallery.revision == before


def test_corrections_are_made_and_undone(client, gallery):
    before = grouping(gallery)
    steps = {
        "rename": {"old": "unnamed-4", "new": "bob"},
        "merge": {"people": ["unnamed-5", "bob"]},
        "move": {"tracks": [3], "to": "bob"},
        "answer": {"first": 7, "second": 8, "same": True},
        "split": {"person": "alice", "tracks": [2]},
    }
    for verb, body in steps.items():
        good(client.post(f"/api/{verb}", json=body))
    after = grouping(gallery)
    assert (after["alice"], after["bob"], after["unnamed-7"]) == ([1], [3, 4, 5], [7, 8])
    for _ in steps:
        good(client.post("/api/undo"))
    assert grouping(gallery) == before


def test_a_contradiction_needs_overruling(client, gallery):
    gallery.answer(4, 5, same=False)
    body = {"people": ["unnamed-4", "unnamed-5"]}
    refused = client.post("/api/merge", json=body)
    assert refusal(refused) == (409, "contradiction")
    assert "--" not in refused.text
    assert good(client.post("/api/merge", json=body | {"overrule": True}))["overruled"]


@pytest.mark.parametrize(
    ("verb", "body"),
    [
        ("rename", {"old": "alice", "new": "ann"}),
        ("merge", {"people": ["alice", "unnamed-5"]}),
        ("split", {"person": "alice", "tracks": [1]}),
        ("move", {"tracks": [5], "to": "alice"}),
        ("answer", {"first": 1, "second": 5, "same": None}),
        ("erase", {"people": ["alice"]}),
        ("undo", {}),
    ],
)
def test_a_change_made_meanwhile_is_a_conflict(client, gallery, verb, body):
    seen = good(client.get("/api/status"))["revision"]
    now = Gallery(gallery.path).merge("alice", "unnamed-4").revision
    assert refusal(client.post(f"/api/{verb}", json=body | {"revision": seen})) == (409, "conflict")
    assert gallery.revision == now


def test_erasure_leaves_nothing_to_fetch(client, gallery, visitors):
    cover = gallery.person("alice").cover
    client.post("/api/add", files=parts(visitors[0]), data={"identity": "carol"})
    client.post("/api/add", files=parts(visitors[0]), data={"identity": "alice"})
    assert "carol" in client.get("/api/status").text
    assert good(client.post("/api/erase", json={"people": ["alice", "carol"]})) == {"images": 7}
    assert "carol" not in client.get("/api/status").text
    for path in (f"/api/pictures/{cover}", "/api/person?name=alice", "/api/timeline?name=alice"):
        assert refusal(client.get(path)) == (404, "not_found")
    assert good(client.post("/api/erase", json={"tracks": [4]})) == {"images": 2}
    assert good(client.post("/api/erase", json={"older_than": "1s"})) == {"images": 16}


@pytest.mark.parametrize("body", [{}, {"people": []}, {"person": "alice", "older_than": "1s"}])
def test_an_unclear_erasure_erases_nothing(client, gallery, body):
    assert client.post("/api/erase", json=body).is_client_error
    assert gallery.overview().images == 24


def test_a_filter_in_the_address_is_refused_and_not_ignored(client, visitors):
    assert client.post("/api/search?camera=hall", files=parts(visitors[0])).status_code == 400


def test_link_answers_as_the_command_does(client, gallery, reid):
    linked = good(client.post("/api/link"))
    gallery.undo()
    assert linked == reid("gallery", "link", gallery.path, "--json").json
    asked = good(client.get("/api/questions"))
    expected = [(q.first.id, q.second.id) for q in gallery.questions()]
    assert [(q["first"]["id"], q["second"]["id"]) for q in asked] == expected


def test_long_work_tells_its_progress_and_holds_nothing_up(client, visitors, held_refit):
    job = client.post("/api/refit", headers={"Prefer": "respond-async"})
    assert job.status_code == 202
    state = watched(client, job, lambda state: state["done"])
    assert (state["state"], state["step"], state["total"]) == ("running", "Fitting", 4)
    assert client.post("/api/refit").status_code == 429
    good(client.post("/api/add", files=parts(visitors[0]), data={"identity": "bob"}))
    good(client.post("/api/search", files=parts(visitors[0])))
    held_refit.set()
    assert "new model" in watched(client, job, lambda state: state["state"] == "done")["message"]


def test_a_failed_job_says_why(client, gallery):
    gallery.remove(older_than="1s")
    job = client.post("/api/refit", headers={"Prefer": "respond-async"})
    assert "is empty" in watched(client, job, lambda state: state["state"] == "failed")["message"]


def test_searches_go_on_during_a_refit(client, gallery, visitors):
    for path in visitors[:24:4]:
        gallery.add(path.parent, identity=path.parent.name)
    old = gallery.model.id
    with ThreadPoolExecutor(1) as pool:
        refit = pool.submit(client.post, "/api/refit", json={"calibrate": False})
        while True:
            is_last = refit.done()
            (answer,) = good(client.post("/api/search", files=parts(visitors[0])))
            assert answer["matches"][0]["identity"] == visitors[0].parent.name
            if is_last:
                break
    assert old != good(refit.result())["model"] == gallery.model.id


def test_a_gallery_that_cannot_be_written_is_unavailable(client, monkeypatch):
    def full(*_, **__):
        raise OSError("The disk is full.")

    monkeypatch.setattr(Gallery, "undo", full)
    assert refusal(client.post("/api/undo")) == (503, "unavailable")
