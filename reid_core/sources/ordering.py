"""An order of crops that neither their names nor their rows can change."""

from collections.abc import Mapping, Sequence

import numpy as np

from reid_core.data.dataset import Indices, Sample
from reid_core.data.recordings import file_of
from reid_core.data.times import to_seconds


def by_content(samples: Sequence[Sample], rows: Indices, digests: Mapping[int, bytes]) -> Indices:
    """The crops of one file stay together, frame by frame, so that a video is read only once."""
    files = {row: file_of(samples[row]) for row in rows.tolist()}
    lowest: dict[str, bytes] = {}
    for row, file in files.items():
        lowest[file] = min(digests[row], lowest.get(file, digests[row]))

    def place(row: int) -> tuple[bytes, int, bytes, float, str]:
        sample = samples[row]
        time = 0 if sample.time is None else to_seconds(sample.time)
        return lowest[files[row]], sample.frame or 0, digests[row], time, sample.camera or ""

    return np.array(sorted(files, key=place), np.int64)
