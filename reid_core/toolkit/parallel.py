"""Threads. The heavy work releases the GIL, so nothing needs copying between processes."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import Context, ContextVar
from functools import cache, lru_cache
from typing import Any

from loky import cpu_count
from threadpoolctl import ThreadpoolController

from reid_core.errors import InputError

_CORES: int = cpu_count()  # It heeds a container's quota.
_jobs = ContextVar("jobs", default=_CORES)
_lone = ContextVar("lone", default=False)
_lock = threading.Lock()
_limits: list[int] = []
_usual: dict[str, int] = {}


def jobs() -> int:
    """How many threads the caller may use."""
    return _jobs.get()


@lru_cache(1)
def _libraries(_modules: int) -> list[list[Any]]:
    """BLAS's and OpenMP's. Finding them takes milliseconds, so only an import repeats it."""
    found = ThreadpoolController()
    return [found.select(user_api=api).lib_controllers for api in ("blas", "openmp")]


@contextmanager
def limit_libraries(threads: int) -> Iterator[None]:
    """BLAS has one limit for the process, so the lowest one holds until the last block ends."""

    def change(edit: Callable[[int], None]) -> None:
        with _lock:
            edit(threads)
            for blas in _libraries(len(sys.modules))[0]:
                usual = _usual.setdefault(blas.filepath, blas.num_threads)
                blas.set_num_threads(min([usual, *_limits]))
            if not _limits:
                _usual.clear()

    former = [(openmp, openmp.num_threads) for openmp in _libraries(len(sys.modules))[1]]
    change(_limits.append)
    try:
        for openmp, _ in former:
            openmp.set_num_threads(threads)
        yield
    finally:
        for openmp, count in former:
            openmp.set_num_threads(count)
        change(_limits.remove)


@contextmanager
def limit_jobs(count: int | None) -> Iterator[None]:
    """Use at most this many cores inside the block, for linear algebra too."""
    with _jobs.set(_allowed(count)), limit_libraries(jobs()):
        yield


@contextmanager
def lone_picture(count: int | None = None) -> Iterator[None]:
    """Like `limit_jobs`. BLAS threads gain one picture nothing, and spin on in the next's way."""
    with _jobs.set(_allowed(count)), _one_library_thread(), _lone.set(True):
        yield


def _one_library_thread() -> AbstractContextManager[None]:
    return nullcontext() if _lone.get() else limit_libraries(1)


def _allowed(count: int | None) -> int:
    if count is not None and count < 1:
        raise InputError(f"The number of jobs must be at least 1, not {count}.")
    return min(count or jobs(), _CORES)


def runs(count: int, length: int) -> list[slice]:
    """Cut `count` items into runs of at most this length."""
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def parallel_map[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`, on all cores. It runs only a little ahead of its consumer, to bound memory."""
    workers = min(jobs(), len(items))
    if workers <= 1:
        yield from map(function, items)
        return
    if workers == len(items):
        yield from side_by_side(function, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=_jobs.set, initargs=(1,))
    with limit_libraries(1):  # Nested thread pools fight.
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


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """They outlive a call, since starting threads would cost a small one a tenth of its time."""
    return ThreadPoolExecutor(_CORES - 1)


def side_by_side[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Like `parallel_map`, for short work. The caller does whatever no helper is free to take."""
    workers = min(jobs(), len(items))
    if workers <= 1:
        return list(map(function, items))
    waiting, results = enumerate(items), {}

    def work() -> None:
        _jobs.set(1)
        for number, item in waiting:
            results[number] = function(item)

    with _one_library_thread():
        helpers = [_helpers(os.getpid()).submit(Context().run, work) for _ in range(workers - 1)]
        try:
            Context().run(work)
        finally:
            deque(waiting, maxlen=0)  # After an error, nothing more is begun.
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [results[number] for number in range(len(items))]
