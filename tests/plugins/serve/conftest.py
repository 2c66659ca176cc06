import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest

from reid_core import Gallery
from sightings import sightings

TOKEN = "open-sesame"


@pytest.fixture(scope="session")
def original(site, tmp_path_factory):
    gallery = Gallery(tmp_path_factory.mktemp("served") / "site.db", site / "site.reid")
    gallery.add(sightings(4, start=datetime(2026, 3, 1, tzinfo=UTC), step=timedelta(hours=1)))
    gallery.merge("unnamed-1", "unnamed-2", "unnamed-3")
    gallery.rename("unnamed-1", "alice")
    return gallery.path


@pytest.fixture
def gallery(original, tmp_path):
    """alice has the tracks 1 to 3. Each of 4 to 12 is an unnamed person, with the same number."""
    return Gallery(shutil.copy(original, tmp_path))


@pytest.fixture
def app(gallery):
    pytest.importorskip("fastapi")
    from reid_serve.app import create_app

    return create_app(gallery, TOKEN, ["Proxy.test:8443"])


@pytest.fixture
def stranger(app):
    """A client in this process, which opens no socket. It has no token."""
    from fastapi.testclient import TestClient

    with TestClient(app, "http://localhost") as client:
        yield client


@pytest.fixture
def client(stranger):
    stranger.headers["Authorization"] = f"Bearer {TOKEN}"
    return stranger


@pytest.fixture
def link(app):
    """Serve on a free port of loopback, and give the link with the token."""
    import uvicorn

    from reid_serve import server

    running = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with server.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        yield server.link(*listener.getsockname(), TOKEN)
        running.should_exit = True
        thread.join()


@pytest.fixture
def visitors(site):
    """Picture files of people whom the gallery does not have."""
    return sorted(site.glob("enrolled/*/*.png"))


@pytest.fixture
def held_refit(monkeypatch):
    """Stop the next refit at a quarter of a step, until the event is set."""
    from reid_core.toolkit.progress import task

    release = threading.Event()

    def refit(self, **_):
        with task("Fitting", 4) as advance:
            advance(1)
            release.wait(60)
        return self.model

    monkeypatch.setattr(Gallery, "refit", refit)
    yield release
    release.set()
