"""A real scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, fake_install, python

distributed = pytest.importorskip("distributed")

PLUGIN = """
import os, signal
from reid_core import Component, hookimpl

@hookimpl
def reid_descriptors():
    return [Component("fatal", "Kills the worker that has FATAL set", "fatal:Fatal")]

class Fatal:
    size, calls = (4, 2), []

    def transform(self, images):
        self.calls.append(1)
        if os.environ.get("FATAL") and len(self.calls) == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return images.reshape(len(images), -1)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address, the workers, and a folder with two plugins. The workers have only fatal."""
    folder = tmp_path_factory.mktemp("cluster")
    fake_install(folder / "workers", "fatal", PLUGIN)
    fake_install(folder / "client", "fatal", PLUGIN)
    fake_install(folder / "client", "lonely", PLUGIN.replace("fatal", "lonely"))
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", folder / "scheduler.json"]

    def start(*arguments, **variables):
        env = os.environ | {"PYTHONPATH": str(folder / "workers"), **variables}
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *shared], env=env, cwd=folder
        )

    worker = ("worker", "--no-nanny", "--nthreads", "1")
    processes = [start("scheduler", "--port", "0"), start(*worker), start(*worker, FATAL="1")]
    try:
        deadline = time.monotonic() + 60
        while not (folder / "scheduler.json").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        with distributed.Client(scheduler_file=folder / "scheduler.json") as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:], folder / "client"
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("trials", [1, 3])
def test_trials_equal_a_local_runs(cluster, trials):
    features = ["whosv2", "gfv(cn, k=4)", "lgfv(cn, k=4, dims=3)"]
    local, remote = (
        reid_core.evaluate(SMALL_DEMO, features, trials=trials, rerank=True, cluster=address)
        for address in (None, cluster[0])
    )
    assert remote.before_rerank.scores == pytest.approx(local.before_rerank.scores)
    # Each image is in the re-ranker's pool twice, and rounding decides which twin comes first.
    assert remote.scores["map"] == pytest.approx(local.scores["map"], abs=0.5)


def test_workers_need_no_files_to_embed_or_enrol(cluster, site, tmp_path):
    local, remote = (
        reid_core.embed(site / "site.reid", site / "enrolled", cluster=address)["features"]
        for address in (None, cluster[0])
    )
    np.testing.assert_allclose(remote, local, atol=1e-5)
    gallery = reid_core.Gallery(tmp_path / "g.db", site / "site.reid")
    assert gallery.add(site / "enrolled", cluster=cluster[0]).added == 32


def test_a_worker_that_lacks_a_plugin_is_named(cluster):
    address, _, plugins = cluster
    run = python(
        "-m", "reid_core", "eval", SMALL_DEMO, "-f", "lonely", "--cluster", address, path=plugins
    )
    assert run.returncode == 2
    assert run.stderr.count("tcp://127.0.0.1:") == run.stderr.count("lacks lonely") == 2


def test_a_worker_killed_half_way_changes_nothing(cluster):
    address, workers, plugins = cluster
    command = ("-m", "reid_core", "eval", "demo(identities=200)", "-f", "fatal", "--json")
    local, remote = (
        python(*command, path=plugins),
        python(*command, "--cluster", address, path=plugins),
    )
    assert remote.returncode == 0, remote.stderr
    assert [worker.poll() is None for worker in workers] == [True, False]
    assert json.loads(remote.stdout)["map"] == pytest.approx(json.loads(local.stdout)["map"])
