"""Count what was read, so that a misread layout shows at once."""

import logging
from dataclasses import dataclass
from typing import Self

from reid_core.data.dataset import Dataset
from reid_core.data.trials import JUNK

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Census:
    images: int
    identities: int
    cameras: int
    tracks: int
    labels_from: str

    @classmethod
    def of(cls, *datasets: Dataset) -> Self:
        samples = [sample for dataset in datasets for sample in dataset.samples]
        return cls(
            len(samples),
            len({sample.identity for sample in samples} - {None, JUNK}),
            len({sample.camera for sample in samples} - {None}),
            len({sample.track_key for sample in samples} - {None}),
            " and ".join(dict.fromkeys(d.labels_from for d in datasets if d.labels_from)),
        )

    def __str__(self) -> str:
        counts = [
            _counted(self.images, "image", "images"),
            _counted(self.identities, "identity", "identities"),
            _counted(self.cameras, "camera", "cameras"),
            *([_counted(self.tracks, "track", "tracks")] if self.tracks else []),
        ]
        return ", ".join(counts) + (f"; labels from {self.labels_from}" if self.labels_from else "")


def announce(*datasets: Dataset) -> None:
    """Log one line for all that a command read. Nothing is counted unless somebody listens."""
    if log.isEnabledFor(logging.INFO):
        log.info("Read %s.", Census.of(*datasets))


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
