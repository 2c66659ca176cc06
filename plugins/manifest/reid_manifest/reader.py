"""The `manifest` component."""

import math
import os
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from reid_core import InputError
from reid_core.data.dataset import SPLITS, Box, Dataset, Sample, Split, Trial
from reid_manifest.table import read_table

BOX = ("x", "y", "w", "h")
COLUMNS = ("path", "identity", "camera", "split", "trial", "track", *BOX)
_MAX_PROBLEMS = 20


class Manifest:
    """One row for each crop. Paths are relative to the file; identities and cameras are text.

    split is train, query or gallery; without it, identities are halved at random. trial names
    several fixed splits, and track the crops that are searched as one. x, y, w and h cut a box
    from the picture. Other columns are ignored.
    """

    fallback = True

    def recognises(self, path: Path) -> bool:
        return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")

    def read(self, path: Path) -> Dataset:
        rows = read_table(path, "path", COLUMNS)
        trials = _parse(path, rows)
        repeats = len(rows) - sum(map(len, trials.values()))
        notes = [f"Rows that repeat an earlier one are left out: {repeats:,}."] if repeats else []
        if len(trials) == 1:
            return Dataset(trials.popitem()[1], notes=notes)

        positions: dict[Sample, int] = {}

        def members(samples: list[Sample], split: Split) -> np.ndarray:
            chosen = (replace(sample, split=None) for sample in samples if sample.split == split)
            return np.array([positions.setdefault(s, len(positions)) for s in chosen], np.int64)

        fixed = [Trial(*(members(trial, split) for split in SPLITS)) for trial in trials.values()]
        return Dataset(list(positions), "the manifest's own trials", fixed, notes=notes)


def _parse(path: Path, rows: list[tuple[int, dict[str, str]]]) -> dict[str, list[Sample]]:
    """The distinct samples of each trial, or an error that lists the lines at fault."""
    if not rows:
        raise InputError(f"{path} has a header but no rows.")
    filled = {name for name in rows[0][1] if any(row[name] for _, row in rows)}
    if filled & {*BOX} and not filled >= {*BOX}:
        raise InputError(f"{path} has only some of the box columns {', '.join(BOX)}.")
    if "split" not in filled and len({row.get("trial") for _, row in rows}) > 1:
        raise InputError(f"{path} names several trials, so it needs a split column too.")

    @cache
    def locate(written: str) -> str:
        file = path.parent / written.replace("\\", "/")
        if not os.path.isfile(file):  # noqa: PTH113 (never raises)
            raise ValueError(f"there is no file {file}")
        return str(file)

    trials: dict[str, dict[Sample, None]] = defaultdict(dict)
    first_seen: dict[object, tuple[int, Sample]] = {}
    problems = []
    for line, row in rows:
        try:
            for name in ("path", "identity", "split", "trial"):
                if name in filled | {"path"} and not row[name]:
                    raise ValueError(f"the {name} is empty")
            identity, camera = row.get("identity") or None, row.get("camera") or None
            sample = Sample(
                locate(row["path"]),
                identity,
                camera,
                _split(row),
                _box(row),
                track=row.get("track") or None,
            )
            trial = row.get("trial", "")
            earlier, twin = first_seen.setdefault((trial, sample.path, sample.box), (line, sample))
            if (twin.identity, twin.camera) != (identity, camera):
                raise ValueError(f"line {earlier} gives this picture another identity or camera")
            trials[trial][sample] = None
        except ValueError as error:
            problems.append(f"\n  line {line}: {error}")
    if problems:
        more = len(problems) - _MAX_PROBLEMS
        rest = f"\n  and {more:,} more" if more > 0 else ""
        raise InputError(f"Mend these rows of {path}:{''.join(problems[:_MAX_PROBLEMS])}{rest}")
    return {trial: list(samples) for trial, samples in trials.items()}


def _split(row: dict[str, str]) -> Split | None:
    split = row.get("split", "").lower()
    if split and split not in SPLITS:
        raise ValueError(f"the split '{row['split']}' is not one of {', '.join(SPLITS)}")
    return cast(Split, split) or None


def _box(row: dict[str, str]) -> Box | None:
    cells = [row.get(name, "") for name in BOX]
    if not any(cells):
        return None
    try:
        x, y, width, height = map(float, cells)
        if math.isfinite(x + y + width + height):
            return x, y, width, height
    except ValueError:
        pass
    raise ValueError(f"the box {' '.join(cells)} is not four plain numbers, such as 12 or 12.5")
