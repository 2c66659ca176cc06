"""One `reid compare` against a `reid eval` for each of its cells, all from an empty cache."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

METHODS = ["gog", "whosv2", "lomo", "gog+whosv2", "gog+lomo", "gog+whosv2+lomo"]


def run(data: Sequence[str], options: Sequence[str]) -> None:
    tries = [f"--try={method}" for method in METHODS]
    (cells,) = _timed("grid", [["compare", *data, *tries, *options]])
    alone = _timed("evals", [["eval", d, "-f", m, *options] for d in data for m in METHODS])
    same = all(a["cmc"] == b["cmc"] for a, b in zip(cells, alone, strict=True))
    print(f"the same scores: {same}; the grid's fits: {sum(c['seconds'] for c in cells):.1f} s")


def _timed(title: str, commands: list[list[str]]) -> list[Any]:
    started, used, outputs = time.perf_counter(), sum(os.times()[2:4]), []
    for words in commands:
        with TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "reid_core", *words, "--json"]
            env = os.environ | {"REID_CACHE_DIR": cache}
            output = subprocess.check_output(command, env=env, stderr=subprocess.DEVNULL)
        outputs.append(json.loads(output))
    cpu = sum(os.times()[2:4]) - used
    print(f"{title}: {time.perf_counter() - started:.1f} s, {cpu:.1f} s of CPU", flush=True)
    return outputs
