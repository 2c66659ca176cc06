"""The `manifest` component."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from reid_core import InputError
from reid_core.data.boxes import picture_size
from reid_core.data.dataset import SPLITS, Dataset, Sample, Split, Trial
from reid_core.data.names import CLASSES, canonical
from reid_core.data.recordings import Whereabouts, in_own_recording
from reid_core.data.tables import TABLE_SUFFIXES, Row, Table, read_table
from reid_core.data.trials import JUNK
from reid_core.errors import some_of
from reid_core.toolkit.video import Video
from reid_manifest.rows import COLUMNS, RowReader
from reid_manifest.splits import Splits

_IF_CORNERS = "Name the columns x1, y1, x2, y2 if they are, or left, top, width, height if not."


@dataclass
class _Entry:
    sample: Sample
    trial: str
    clip: str
    roles: tuple[Split, ...]


class Manifest:
    """A CSV file or a workbook with one row for each crop. Only path is needed.

    Paths are relative to the file; identity, camera, track and recording are text. time is seconds
    or ISO 8601. frame picks from a video, and x, y, w and h cut a box. split is train, query,
    gallery or test; without it, identities are halved at random. trial names several fixed splits.
    """

    fallback = True

    def recognises(self, path: Path) -> bool:
        return path.is_file() and path.suffix.lower() in TABLE_SUFFIXES

    def read(self, path: Path) -> Dataset:
        table = _table(path)
        reader, splits = RowReader(table), Splits(table)
        if not splits.given and len({row.get("trial") for row in table.rows.values()}) > 1:
            raise InputError(f"{path} names several trials, so it needs a split column too.")
        entries = _entries(table, reader, splits)
        _complete(table, reader, entries)
        notes = []
        if splits.given and (idle := sum(not entry.roles for entry in entries)):
            notes.append(f"Rows that neither train nor test are in no trial: {idle:,}.")
        if table.ignored and not table.has("identity"):
            notes.append(f"No column is named identity. Ignored: {some_of(table.ignored)}.")
        if repeats := len(table.rows) - len(entries):
            notes.append(f"Rows that repeat an earlier one are left out: {repeats:,}.")
        column = f"the column {table.headings['identity']}" if table.has("identity") else ""
        return replace(_in_trials(entries), notes=notes, labels_from=column)


def _table(path: Path) -> Table:
    if not (table := read_table(path, COLUMNS, key="path")):
        raise InputError(
            f"{path} has no header with a column named path. A manifest starts like this:\n"
            "  path,identity,camera\n  crops/001.jpg,alice,door"
        )
    if not table.rows:
        raise InputError(f"{path} has a header but no rows.")
    if (heading := table.headings.get("identity", "")).lower() == "label":
        labels = {row["identity"].lower() for row in table.rows.values()}
        tracks = {row.get("track") for row in table.rows.values()}
        if labels & CLASSES or len(labels) == 1 < len(tracks):
            raise InputError(
                f"The column {heading} of {path} may hold a detector's classes, not people. "
                "Rename it to class or to identity."
            )
    return table


def _entries(table: Table, reader: RowReader, splits: Splits) -> list[_Entry]:
    """The distinct rows, which must agree with each other. An identity covers its whole track."""
    pictures: dict[object, tuple[int, Sample]] = {}
    owners: dict[object, tuple[int, str]] = {}
    whereabouts = Whereabouts()

    def track_of(sample: Sample, trial: str, clip: str) -> object:
        source = None if sample.recording else (reader.videos.get(sample.path), clip)
        return trial, source, sample.track_key

    def entry(line: int, row: Row) -> _Entry:
        sample, trial = reader.sample(line, row), canonical(row.get("trial", ""))
        clip = "" if sample.path in reader.videos else canonical(row.get("clip", ""))
        if not trial and table.has("trial"):
            raise ValueError("the trial is empty")
        earlier, twin = pictures.setdefault((trial, sample.path, sample.box), (line, sample))
        for label in ("identity", "camera", "track"):
            if getattr(twin, label) != getattr(sample, label):
                raise ValueError(f"line {earlier} gives this picture another {label}")
        whereabouts.add(line, sample)
        if sample.track and sample.identity and sample.identity != JUNK:
            track = track_of(sample, trial, clip)
            earlier, owner = owners.setdefault(track, (line, sample.identity))
            if owner != sample.identity:
                raise ValueError(
                    f"track {sample.track} is {sample.identity} here, but {owner} on line "
                    f"{earlier}. Give each person their own track, or name the recordings"
                )
        return _Entry(sample, trial, clip, splits.roles(row))

    entries = {(e.sample, e.trial, e.roles): e for e in table.parse(entry).values()}
    for each in entries.values():
        owner = owners.get(track_of(each.sample, each.trial, each.clip))
        if owner and not each.sample.identity:
            each.sample = replace(each.sample, identity=owner[1])
    return list(entries.values())


def _complete(table: Table, reader: RowReader, entries: list[_Entry]) -> None:
    """Check the boxes, cut the videos' crops, and name the recordings that have no name."""
    video = cache(Video)
    if reader.boxes and (boxed := [entry.sample for entry in entries if entry.sample.box]):

        def size(n: int) -> tuple[int, int] | None:
            file = reader.videos.get(boxed[n].path)
            return video(file).size if file else picture_size(boxed[n].path)

        boxes = [sample.box for sample in boxed if sample.box]
        is_spelt_out = reader.boxes.names == ["left", "top", "width", "height"]
        reader.boxes.check(boxes, size, None if is_spelt_out else _IF_CORNERS)

    by_source: dict[tuple[Path | None, str], list[_Entry]] = defaultdict(list)
    for entry in entries:
        by_source[reader.videos.get(entry.sample.path), entry.clip].append(entry)
    for (file, clip), members in by_source.items():
        if file:
            _update(members, video(file).cut([entry.sample for entry in members]))
        unnamed = [e for e in members if not e.sample.recording and (file or e.sample.track)]
        title = Path(file or clip or table.path).stem
        _update(unnamed, in_own_recording([entry.sample for entry in unnamed], title))


def _update(entries: list[_Entry], samples: list[Sample]) -> None:
    for entry, sample in zip(entries, samples, strict=True):
        entry.sample = sample


def _in_trials(entries: list[_Entry]) -> Dataset:
    """Samples carry their own split, unless one of them has several."""
    names = list(dict.fromkeys(entry.trial for entry in entries))
    if len(names) == 1 and all(len(entry.roles) < 2 for entry in entries):
        return Dataset(
            [replace(e.sample, split=e.roles[0]) if e.roles else e.sample for e in entries]
        )
    positions: dict[Sample, int] = {}
    members: dict[tuple[str, Split], list[int]] = defaultdict(list)
    for entry in entries:
        position = positions.setdefault(entry.sample, len(positions))
        for role in entry.roles:
            members[entry.trial, role].append(position)
    trials = [Trial(*(np.array(members[name, s], np.int64) for s in SPLITS)) for name in names]
    return Dataset(list(positions), "the manifest's own trials", trials)
