"""The client calls the application directly. The names here are only headers."""

import io
import re

import pytest
from PIL import Image

from reid_core import Gallery

TOKEN = "open-sesame"
RENAME = {"old": "alice", "new": "ann"}


def test_every_route_needs_the_token(stranger, app):
    from reid_serve import pages

    routes = [(m, path) for path, own in app.openapi()["paths"].items() for m in own]
    routes += [(m, route.path) for route in pages.router.routes for m in route.methods]
    assert len(routes) > 20
    for method, path in [*routes, ("GET", "/openapi.json"), ("GET", "/nowhere")]:
        for headers in ({}, {"Authorization": "Bearer open"}, {"Authorization": f"Basic {TOKEN}"}):
            address = re.sub(r"\{.*\}", "1", path)
            response = stranger.request(method, f"{address}?token=é", headers=headers)
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_the_link_gives_a_cookie_that_changes_things_only_from_our_pages(stranger, gallery):
    cookie = stranger.get(f"/?token={TOKEN}").headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    assert stranger.get("/api/people").status_code == 200
    assert stranger.post("/api/rename", json=RENAME).status_code == 401
    for origin in ("http://localhost:1", "http://other.test", "null"):
        assert (
            stranger.post("/api/rename", json=RENAME, headers={"Origin": origin}).status_code == 403
        )
    assert "alice" in gallery.list()
    stranger.post("/api/rename", json=RENAME, headers={"Origin": "http://localhost"})
    assert "ann" in gallery.list()


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("LocalHost:9", "127.0.0.1:9", "[::1]:9", "proxy.test")),
        *(
            (host, 403)
            for host in ("other.test", "localhost.other.test", "127.0.0.1.test", "[", "")
        ),
    ],
)
def test_it_answers_only_to_its_own_names(client, host, status):
    assert client.get("/api/people", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("path", ["/", "/api/pictures/1", "/api/people", "/nowhere"])
def test_nothing_is_cached_framed_or_lent(client, path):
    headers = client.get(path).headers
    assert headers["Cache-Control"] == "no-store"
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_the_open_folder_has_only_its_own_files(stranger):
    assert stranger.get("/static/style.css").status_code == 200
    assert stranger.get("/static/%2e%2e/guard.py").status_code == 404


@pytest.mark.parametrize("states_its_length", [True, False])
def test_a_large_body_is_refused(client, states_its_length):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
    body = head + bytes(50_000_000)
    response = client.post(
        "/api/search",
        content=body if states_its_length else iter([body]),
        headers={"Content-Type": "multipart/form-data; boundary=x"},
    )
    assert response.status_code == 413
    assert "50 MB" in response.json()["detail"]


def blank(width, height):
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize("verb", ["search", "embed", "add"])
def test_too_many_pixels_are_refused_undecoded(client, monkeypatch, verb):
    one, many = [blank(8000, 8000)], [blank(7000, 8000)] * 9
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", lambda _: pytest.fail("It was decoded."))
    for contents in (one, many):
        response = client.post(f"/api/{verb}", files=[("file", ("a.png", c)) for c in contents])
        assert response.status_code == 400
        assert "000,000 pixels" in response.json()["detail"]


def test_a_damaged_picture_is_named(client, visitors):
    for content in (b"", b"not a picture", visitors[0].read_bytes()[:500]):
        response = client.post("/api/search", files={"file": ("cut.png", content)})
        assert response.status_code == 400
        assert "cut.png" in response.json()["detail"]


def test_a_path_in_a_request_is_never_read(client, gallery, visitors):
    path = str(visitors[0])
    assert client.post("/api/search", data={"file": path}).status_code == 422
    assert client.post("/api/search", files={"file": (path, b"")}).status_code == 400
    assert client.post("/api/refit", json={"recipe": path}).status_code == 422
    other = {"file": (path, visitors[4].read_bytes())}
    client.post("/api/add", files=other, data={"identity": "bob"})
    best = Gallery(gallery.path).search(visitors[4])[0].matches[0]
    assert (best.identity, best.path) == ("bob", visitors[0].name)
    assert best.distance < 1e-6
