"""Time work in a process of its own, so that its peak memory is its own too."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

Work = Callable[[], object]
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


@dataclass(frozen=True)
class Race:
    """Each side prepares its input, and returns the work to time."""

    ours: Callable[[], Work]
    baseline: Callable[[], Work]
    against: str
    items: int = 1
    """Times are shown for one of this many."""
    threads: int | None = None


def best_time(work: Work, budget: float = 3.0) -> float:
    """The best of as many runs as fit in the budget. The first warms up, unless it is very long."""
    times: list[float] = []
    while not times or (times[0] < 10 * budget and sum(times[1:]) < budget):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def race(races: Mapping[str, Race], names: Sequence[str] | None) -> None:
    print("| Stage | Baseline | Ours, ms | Theirs, ms | Ratio | Ours, GB | Theirs, GB |")
    print("|---" * 7 + "|")
    for name in names or races:
        entry = races[name]
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            ours, theirs = pool.map(_measure, (entry.ours, entry.baseline), [entry.threads] * 2)
        times = " | ".join(f"{1e3 * cost.seconds / entry.items:,.2f}" for cost in (ours, theirs))
        print(
            f"| {name} | {entry.against} | {times} | {theirs.seconds / ours.seconds:.1f}× "
            f"| {ours.gigabytes:.2f} | {theirs.gigabytes:.2f} |",
            flush=True,
        )


def _measure(prepare: Callable[[], Work], threads: int | None) -> Cost:
    from reid_core.toolkit.parallel import limit_jobs

    work = prepare()
    with limit_jobs(threads):
        seconds = best_time(work)
    return Cost(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT / 1e9)


# A child starts with its parent's peak memory, so a small process stands between the two.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(*arguments: object, **variables: object) -> Cost:
    """Run Python as a whole process, with these environment variables added."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    env = os.environ | {name: str(value) for name, value in variables.items()}
    run = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if run.returncode:
        sys.exit(run.stderr)
    seconds, peak = map(float, run.stdout.split())
    return Cost(seconds, peak * _RSS_UNIT / 1e9)


def reid(*arguments: object, **variables: object) -> Cost:
    return python("-m", "reid_core", *arguments, **variables)
