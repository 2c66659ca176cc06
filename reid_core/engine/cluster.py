"""Send work to a Dask cluster, in the same pieces that local threads would take."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from reid_core.components import registry
from reid_core.errors import InputError, import_extra, some_of
from reid_core.toolkit.parallel import limit_jobs

PATIENCE = 20
"""How many seconds to wait for the scheduler, and for a first worker."""


class Cluster:
    def __init__(self, address: str, needed: Iterable[registry.Entry]) -> None:
        distributed = import_extra("distributed", "dask", "--cluster")
        try:
            self._client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._check_workers({f"{entry.name} {entry.version}" for entry in needed})
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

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
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _check_workers(self, needed: set[str]) -> None:
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError("The cluster has no workers. Start one with `dask worker`.") from None
        problems = []
        for worker, found in self._client.run(_installed, on_error="return").items():
            missing = ["reid-core"] if isinstance(found, Exception) else sorted(needed - found)
            if missing:
                problems.append(f"\n  {worker} lacks {some_of(missing)}")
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
