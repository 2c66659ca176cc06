"""Send work to a Dask cluster, in the same pieces that local threads would take."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from reid_core.components import registry
from reid_core.errors import InputError, import_extra, some_of
from reid_core.toolkit.parallel import limit_jobs

PATIENCE = 20
"""How many seconds to wait for the scheduler, and for a worker when there is none."""


class Cluster:
    def __init__(self, address: str, needed: Iterable[registry.Entry]) -> None:
        distributed = import_extra("distributed", "dask", "--cluster")
        try:
            self._client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self._needed = {f"{entry.name} {entry.version}" for entry in needed}
        self._checked: set[str] = set()
        self._fetcher = ThreadPoolExecutor(1)
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()
        self._fetcher.shutdown()

    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Like `parallel_map`. If a worker dies, Dask runs its pieces again elsewhere."""
        # The function may hold a whole model, so it travels once. As a task, unlike scattered
        # data, it outlives the worker that holds it.
        sent = self._client.submit(partial(_identity, function), key=_key("function"))
        pending: deque[Any] = deque()
        ahead = 2 * self.threads()
        for item in items:
            pending.append(self._client.submit(partial(_call, item), sent, key=_key("work")))
            if len(pending) > ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _result(self, future: Any) -> Any:
        """Dask would wait for ever for a lost worker, and trusts one that joins late."""
        fetch = self._fetcher.submit(future.result)
        while not wait([fetch], timeout=1).done:
            self._check_workers()
        self._check_workers()
        return fetch.result()

    def _check_workers(self) -> None:
        if not (workers := self._client.nthreads()):
            try:
                self._client.wait_for_workers(1, timeout=PATIENCE)
            except TimeoutError:
                raise InputError(
                    f"The cluster has had no workers for {PATIENCE} seconds. Start one with "
                    "`dask worker`. If the last one died, its log says why."
                ) from None
            workers = self._client.nthreads()
        new, problems = list(workers.keys() - self._checked), []
        answers = self._client.run(_installed, workers=new, on_error="return") if new else {}
        for worker, found in answers.items():
            if isinstance(found, OSError):  # It has just gone.
                continue
            lacks = ["reid-core"] if isinstance(found, Exception) else sorted(self._needed - found)
            if lacks:
                problems.append(f"\n  {worker} lacks {some_of(lacks)}")
            self._checked.add(worker)
        if problems:
            raise InputError(f"Install the same plugins on every worker:{''.join(problems)}")


def _installed() -> set[str]:
    return {f"{entry.name} {entry.version}" for entry in registry.installed().entries}


def _key(kind: str) -> str:
    return f"reid-{kind}-{uuid.uuid4().hex}"


def _identity[T](value: T) -> T:
    return value


def _call[T, R](item: T, function: Callable[[T], R]) -> R:
    with limit_jobs(1):  # Dask already runs one piece on each core.
        return function(item)
