"""What every computing verb sets up."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from reid_core.cache import Cache
from reid_core.toolkit.parallel import limit_jobs
from reid_core.toolkit.progress import show_progress


@contextmanager
def resources(jobs: int | None, cache: bool, progress: bool) -> Iterator[Cache | None]:
    """Set the number of cores and the progress display, and open the cache if it is wanted."""
    with (
        limit_jobs(jobs),
        show_progress(progress),
        closing(Cache()) if cache else nullcontext() as opened,
    ):
        yield opened
