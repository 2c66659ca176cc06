import json
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from helpers import python


def test_without_the_extra_it_names_the_remedy(reid, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    run = reid("serve", "site.db")
    assert run.status == 2
    assert "pip install '.[serve]'" in run.err


def test_its_help_loads_no_server():
    run = python("-X", "importtime", "-m", "reid_core", "serve", "--help")
    assert "--token" in run.stdout
    assert not any(name in run.stderr for name in ("fastapi", "uvicorn", "numpy"))


@pytest.mark.usefixtures("app")
def test_what_cannot_be_served_is_explained(reid, gallery):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, remedy in (
            ([gallery.path], "Choose another --port"),
            ([gallery.path, "--token", ""], "A token is"),
            ([gallery.path, "--host", ""], "--host is empty"),
            ([gallery.path.with_name("none.db")], "There is no gallery"),
        ):
            run = reid("serve", *arguments, "--port", port)
            assert (run.status, run.out) == (2, "")
            assert remedy in run.err


@pytest.mark.slow
@pytest.mark.usefixtures("app")
@pytest.mark.skipif(sys.platform == "win32", reason="It sends SIGINT.")
def test_it_prints_a_link_serves_on_loopback_and_stops_cleanly(gallery, monkeypatch):
    monkeypatch.delenv("REID_TOKEN", raising=False)
    command = [sys.executable, "-m", "reid_core", "serve", gallery.path, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            process.stdout.readline()
            address, token = process.stdout.readline().strip().split("/?token=")
            assert address.startswith("http://127.0.0.1:")
            assert len(token) >= 32
            request = Request(f"{address}/api/people", headers={"Authorization": f"Bearer {token}"})
            with build_opener(ProxyHandler({})).open(request) as response:
                assert json.load(response)[0] == {"identity": "alice", "images": 6}
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()
