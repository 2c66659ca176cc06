"""Long work, in threads of its own, with progress for whoever asks."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count

from fastapi import HTTPException

from reid_core import watch_progress
from reid_serve import problems
from reid_serve.schemas import Job, JobKind

MAX_UNFINISHED: dict[JobKind, int] = {"add": 32, "link": 32, "refit": 1}
REMEMBERED = 100

log = logging.getLogger(__name__)


class Jobs:
    """Jobs of one kind take turns. Different kinds overlap, so adds go on during a refit."""

    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}
        self._ids = count(1)
        self._lock = threading.Lock()
        self._turns = {kind: threading.Lock() for kind in MAX_UNFINISHED}

    def all(self) -> list[Job]:
        with self._lock:
            return [job.model_copy() for job in self._jobs.values()]

    def start[T](self, kind: JobKind, work: Callable[[], T]) -> tuple[Job, Future[T]]:
        """Of the result, the job keeps only its `str`, which names nobody."""
        with self._lock:
            unfinished = sum(job.kind == kind and not _is_over(job) for job in self._jobs.values())
            if unfinished >= MAX_UNFINISHED[kind]:
                raise HTTPException(429, f"Another {kind} is under way. Try again after it.")
            job = Job(id=next(self._ids), kind=kind)
            for old in [old for old in self._jobs.values() if _is_over(old)][:-REMEMBERED]:
                del self._jobs[old.id]
            self._jobs[job.id] = job
        outcome = Future[T]()
        outcome.set_running_or_notify_cancel()  # It goes on if its client leaves.
        # Each change to a gallery is all or nothing, so Ctrl+C need not wait for one.
        threading.Thread(target=self._run, args=(job, work, outcome), daemon=True).start()
        return job, outcome

    def forget_failures(self) -> None:
        """After an erasure, since their messages may name people and files."""
        with self._lock:
            self._jobs = {key: job for key, job in self._jobs.items() if job.state != "failed"}

    def _run[T](self, job: Job, work: Callable[[], T], outcome: Future[T]) -> None:
        def note(step: str, done: int, total: int | None) -> None:
            with self._lock:
                job.step, job.done, job.total = step, int(done), total and int(total)

        with self._turns[job.kind], watch_progress(note):
            job.state = "running"
            try:
                result = work()
            except Exception as error:
                if not isinstance(error, problems.EXPLAINED):
                    log.exception("The %s failed.", job.kind)
                job.message, job.state = problems.describe(error)[1].detail, "failed"
                outcome.set_exception(error)
            else:
                job.message, job.state = str(result), "done"
                outcome.set_result(result)


def _is_over(job: Job) -> bool:
    return job.state in ("done", "failed")
