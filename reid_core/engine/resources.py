"""What every computing verb sets up."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from reid_core.cache import Cache
from reid_core.data.dataset import Sample
from reid_core.engine.batch import Stages
from reid_core.engine.cluster import Cluster
from reid_core.engine.extractor import Extractor
from reid_core.recipes.plan import Spec
from reid_core.toolkit.parallel import limit_jobs
from reid_core.toolkit.progress import show_progress


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    progress: bool = False
    cache: bool = False
    cluster: str | None = None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Set the number of cores and the progress display."""
        with limit_jobs(self.jobs), show_progress(self.progress):
            yield

    @contextmanager
    def extractor(
        self, samples: Sequence[Sample], stages: Stages, specs: Sequence[Spec]
    ) -> Iterator[Extractor]:
        """Also open the cache, or reach the cluster, whose workers must have these components."""
        with self.claimed(), ExitStack() as stack:
            cache = stack.enter_context(closing(Cache())) if self.cache else None
            cluster = None
            if self.cluster:
                entries = [spec.entry for spec in specs]
                cluster = stack.enter_context(closing(Cluster(self.cluster, entries)))
            yield Extractor(samples, stages, cache, cluster)
