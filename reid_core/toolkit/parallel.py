"""Threads. The heavy work releases the GIL, so nothing needs copying between processes."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from reid_core.errors import InputError

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_jobs = ContextVar("jobs", default=_CORES)


def jobs() -> int:
    """How many threads the caller may use."""
    return _jobs.get()


@lru_cache(1)
def _libraries(_modules: int) -> Any:
    """Finding the linear algebra libraries takes milliseconds, so only an import repeats it."""
    return ThreadpoolController()


@contextmanager
def limit_jobs(count: int | None) -> Iterator[None]:
    """Use at most this many cores inside the block, for linear algebra too."""
    if count is not None and count < 1:
        raise InputError(f"The number of jobs must be at least 1, not {count}.")
    token = _jobs.set(min(count or jobs(), _CORES))
    try:
        with _libraries(len(sys.modules)).limit(limits=count and jobs()):
            yield
    finally:
        _jobs.reset(token)


def runs(count: int, length: int) -> list[slice]:
    """Cut `count` items into runs of at most this length."""
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def parallel_map[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`, on all cores. It runs only a little ahead of its consumer, to bound memory."""
    workers = min(jobs(), len(items))
    if workers <= 1:
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=_jobs.set, initargs=(1,))
    with _libraries(len(sys.modules)).limit(limits=1):  # Nested thread pools fight.
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def parallel_each[T](function: Callable[[T], object], items: Sequence[T]) -> None:
    """Call a function for its effect, on all cores."""
    deque(parallel_map(function, items), maxlen=0)
