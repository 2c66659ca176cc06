"""A real scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, fake_install, python
from reid_core import InputError
from reid_core.components import registry
from reid_core.engine.cluster import Cluster

distributed = pytest.importorskip("distributed")

PLUGIN = """
import contextlib, os, signal
from reid_core import Component, hookimpl

@hookimpl
def reid_descriptors():
    return [Component("fatal", "Kills the first worker to call it twice", "fatal:Fatal")]

class Fatal:
    size, calls = (4, 2), []

    def transform(self, images):
        self.calls.append(1)
        if os.environ.get("FATAL") and len(self.calls) == 2:
            with contextlib.suppress(FileExistsError):
                os.mkdir("killed")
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

    def start(*arguments):
        env = os.environ | {"PYTHONPATH": str(folder / "workers"), "FATAL": "1"}
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *shared], env=env, cwd=folder
        )

    worker = ("worker", "--no-nanny", "--nthreads", "1")
    processes = [start("scheduler", "--port", "0"), start(*worker), start(*worker)]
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
    assert remote.scores == pytest.approx(local.scores)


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
    command = (
        "-m",
        "reid_core",
        "eval",
        "demo(identities=100)",
        "-f",
        "fatal",
        "--trials=1",
        "--json",
    )
    local, remote = (
        python(*command, path=plugins),
        python(*command, "--cluster", address, path=plugins),
    )
    assert remote.returncode == 0, remote.stderr
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert json.loads(remote.stdout)["map"] == pytest.approx(json.loads(local.stdout)["map"])


@pytest.fixture
def small_cluster():
    """One worker, in this process."""
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "scheduler_port": 0}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, dashboard_address=None, **options
    ) as local:
        yield local


def test_losing_the_last_worker_is_an_error(small_cluster, monkeypatch):
    with closing(Cluster(small_cluster.scheduler_address, [])) as cluster:
        results = cluster.map(abs, range(10))
        assert next(results) == 0
        monkeypatch.setattr("reid_core.engine.cluster.PATIENCE", 0.5)
        small_cluster.scale(0)
        while small_cluster.scheduler.workers:
            time.sleep(0.05)
        with pytest.raises(InputError, match="no workers"):
            list(results)


def test_a_worker_that_joins_late_is_checked_like_the_first(small_cluster, monkeypatch):
    (entry,) = reid_core.plugins("gog")
    with closing(Cluster(small_cluster.scheduler_address, [entry])) as cluster:
        results = cluster.map(abs, range(10))
        assert next(results) == 0
        older = registry.Registry([replace(entry, version="0.0")])
        monkeypatch.setattr(registry, "installed", lambda: older)
        small_cluster.scale(2)
        small_cluster.wait_for_workers(2)
        with pytest.raises(InputError, match="lacks gog") as refusal:
            list(results)
    assert str(refusal.value).count("tcp://") == 1
