"""Write samples as a manifest, which every command reads."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from reid_core.data.dataset import Sample
from reid_core.data.recordings import file_of
from reid_core.data.tables import write_table
from reid_core.data.times import plain_time


def write_manifest(path: Path, samples: Sequence[Sample]) -> None:
    """A row for each sample, in order, with the columns that any of them has."""
    home = path.parent.resolve()

    @cache
    def from_home(folder: Path) -> Path:
        real = folder.resolve()  # The system follows a link before it follows "..".
        return Path(os.path.relpath(real, home)) if real.drive == home.drive else real

    def location(sample: Sample) -> str:
        file = Path(file_of(sample))
        if sample.pixels and not file.is_file():  # It has only a name, as the demo's people do.
            return sample.path
        return (from_home(file.parent) / file.name).as_posix()

    columns: dict[str, list[object]] = {"path": [location(sample) for sample in samples]}
    for name in ("identity", "camera", "track", "recording", "time", "frame"):
        columns[name] = [getattr(sample, name) for sample in samples]
    columns["time"] = [plain_time(sample.time) for sample in samples]
    for index, name in enumerate("xywh"):
        columns[name] = [sample.box and sample.box[index] for sample in samples]
    if all(sample.split for sample in samples):
        columns["split"] = [sample.split for sample in samples]
    known = {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}
    write_table(path, [list(known), *zip(*known.values(), strict=True)])
