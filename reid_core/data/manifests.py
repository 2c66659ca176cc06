"""Write samples as a manifest, which every command reads."""

import csv
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from reid_core.data.dataset import Sample
from reid_core.data.outputs import Output
from reid_core.data.recordings import file_of
from reid_core.data.tables import guarded
from reid_core.data.times import plain_time
from reid_core.errors import InputError


def _is_ours(file: BinaryIO) -> bool:
    """Ours end the header with CR LF and the rows with LF, a mark that no CSV reader sees.

    A spreadsheet removes it on saving, so a user's corrections are not replaced either.
    """
    header, row = file.readline(1000), file.readline(100_000)
    return header.startswith(b"path") and header.endswith(b"\r\n") and _ends_in_lf(row)


def _ends_in_lf(line: bytes) -> bool:
    return line.endswith(b"\n") and not line.endswith(b"\r\n")


MANIFEST = Output("a manifest", _is_ours, (".csv",))


def write_manifest(path: Path, samples: Sequence[Sample]) -> None:
    """A row for each sample, in order, with the columns that any of them has."""
    home = path.expanduser().parent.resolve()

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
    rows = (map(guarded, row) for row in zip(*known.values(), strict=True))
    with MANIFEST.writing(path) as partial, partial.open("w", encoding="utf-8", newline="") as out:
        out.write(",".join(known) + "\r\n")
        try:
            csv.writer(out, lineterminator="\n").writerows(rows)
        except UnicodeEncodeError as error:
            raise InputError(f"Rename the file in {error.object!a}: it is not Unicode.") from None
