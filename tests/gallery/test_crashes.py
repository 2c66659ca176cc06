"""Kills and full disks. REID_TEST_KILLS=200 makes the long run."""

import json
import os
import sys

import pytest

import kill_gallery
from helpers import python

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="It forks, and limits file sizes."),
]

# Forking a warm process puts the kills in the work, rather than in Python's start-up.
SETUP = """
import os, random, resource, shutil, signal, sys, time
import reid_core
from reid_core import Gallery

def people(seed):
    return f"demo(identities=3, cameras=2, images=1, seed={seed})"

def add(seed):
    Gallery("people.db", "site.reid").add(people(seed), identity=str(seed), jobs=1)

def fit(seed):
    reid_core.fit(people(seed), "whosv2", output="own.reid", calibrate=False, jobs=1)

shutil.copy(sys.argv[1], "site.reid")
add(0), fit(0)
"""
KILLS = """
random.seed(0)
enrolled, interrupted = {"0": 6}, 0
for job in (add, fit):
    span = 0.1
    for seed in range(1, 1 + int(sys.argv[2]) // 2):
        if not (child := os.fork()):
            job(seed)
            os._exit(0)
        time.sleep(span * random.uniform(0.5, 1.1))
        os.kill(child, signal.SIGKILL)
        killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        interrupted += killed
        span *= 1.1 if killed else 0.75  # Home in on the end, where the writing is.
        now = Gallery("people.db").list()
        assert now in (enrolled, enrolled | {str(seed): 6}), now
        enrolled = now
        assert Gallery("people.db").search(people(0))[0].identity == "0"
        assert reid_core.load_model("own.reid").embed(people(0)).shape[0] == 6
print(interrupted)
"""
FULL = """
before = [open(name, "rb").read() for name in ("people.db", "own.reid")]
crowd = lambda _: Gallery("people.db").add("demo(identities=20, seed=9)")
for job, room in ((crowd, len(before[0]) + 20_000), (fit, len(before[1]) // 2)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    try:
        job(1)
    except OSError:
        print("refused")
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
assert Gallery("people.db").list() == {"0": 6}
assert open("own.reid", "rb").read() == before[1]
assert sorted(os.listdir()) == ["own.reid", "people.db", "site.reid"], os.listdir()
"""


def test_a_kill_at_any_moment_loses_nothing(site, tmp_path):
    kills = int(os.environ.get("REID_TEST_KILLS", "30"))
    run = python("-c", SETUP + KILLS, site / "site.reid", kills, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) > kills / 4


def test_a_kill_leaves_no_change_to_a_gallery_half_done(site, tmp_path):
    kills = int(os.environ.get("REID_TEST_KILLS", "18"))
    run = python(kill_gallery.__file__, site / "site.reid", kills, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    assert outcomes["killed"] >= kills
    assert outcomes["in a write"] > 0


def test_a_full_disk_loses_nothing(site, tmp_path):
    run = python("-c", SETUP + FULL, site / "site.reid", cwd=tmp_path)
    assert (run.returncode, run.stdout.split()) == (0, ["refused"] * 2), run.stderr
