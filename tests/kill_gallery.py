"""Kill each kind of change to a gallery, which must then be as it was before it or after it.

python kill_gallery.py MODEL KILLS      in an empty folder
"""

import json
import logging
import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from reid_core import Gallery
from sightings import link, rows, sightings

PATH, JOURNAL = Path("site.db"), Path("site.db-journal")
FORMAT_1 = Path(__file__).parent / "fixtures/format-1/people.db"
DAY = timedelta(days=1)
START = datetime.now(UTC) - 35.5 * DAY
TABLES = ("people", "tracks", "embeddings", "thumbnails", "crops", "means", "pairs", "corrections")
CHANGES = {
    "add": lambda gallery: gallery.add(sightings(3, START, DAY, seed=4), jobs=1),
    "link": lambda gallery: gallery.link(jobs=1),
    "merge": lambda gallery: gallery.merge("unnamed-1", "unnamed-4"),
    "refit": lambda gallery: gallery.refit(calibrate=False, jobs=1),
    "expiry": lambda gallery: gallery.remove(older_than="30d"),
    "migration": lambda gallery: gallery.list(),
}


def contents():
    gallery = Gallery(PATH)
    assert rows(gallery, "PRAGMA integrity_check") == [("ok",)]
    tables = TABLES if rows(gallery, "PRAGMA user_version") == [(2,)] else ("images", "embeddings")
    return [
        rows(gallery, "SELECT id, digest, path FROM images"),
        rows(gallery, "SELECT value FROM facts WHERE name = 'model'"),
        *(rows(gallery, f"SELECT * FROM {table}") for table in tables),
    ]


def restore(name):
    JOURNAL.unlink(missing_ok=True)
    shutil.copy(FORMAT_1 if name == "migration" else "base.db", PATH)


def kill(change, delay, once_writing):
    """Whether the kill came in time. Forking a warm process spares Python's start-up."""
    if not (child := os.fork()):
        try:
            change(Gallery(PATH))
            os._exit(0)
        finally:
            os._exit(1)
    while once_writing and not JOURNAL.exists():
        if os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            break
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status <= 0
    return status < 0


def main(model, kills):
    base = Gallery("base.db", model)
    base.add(sightings(6, START, DAY), jobs=1)
    link(base, [1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12])
    expired = rows(base, "SELECT substr(vector, 1, 32) FROM embeddings WHERE id <= 10")
    states, spans = {}, {}
    for name, change in CHANGES.items():
        restore(name)
        before, started = contents(), time.perf_counter()
        change(Gallery(PATH))
        spans[name] = time.perf_counter() - started
        states[name] = before, contents()

    rng, outcomes, names = random.Random(0), Counter(), cycle(CHANGES)
    while outcomes["killed"] < kills:
        restore(name := next(names))
        once_writing = rng.random() < 0.6
        delay = spans[name] * rng.random() ** (3 if once_writing else 0.5)
        if not kill(CHANGES[name], delay, once_writing):
            continue
        outcomes.update(["killed", name, *["in a write"] * JOURNAL.exists()])
        now = contents()
        assert now in states[name], name
        outcomes["done" if now == states[name][1] else "not begun"] += 1
        if name == "expiry" or now == states[name][0]:
            CHANGES[name](Gallery(PATH))
        assert contents() == states[name][1], name
        if name == "expiry":
            assert not any(piece in PATH.read_bytes() for (piece,) in expired)
    json.dump(outcomes, sys.stdout)


if __name__ == "__main__":
    logging.disable()
    main(sys.argv[1], int(sys.argv[2]))
