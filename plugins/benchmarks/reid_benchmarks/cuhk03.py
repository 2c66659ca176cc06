"""CUHK03, in its three published forms and under its two protocols."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from reid_benchmarks.layout import read_matrix, stray_notes
from reid_benchmarks.market import Market
from reid_core import InputError, Setting
from reid_core.contracts import Images
from reid_core.data.dataset import SPLITS, Dataset, Indices, Sample, Trial
from reid_core.data.files import pictures_in, subfolder
from reid_core.data.trials import rows_where
from reid_core.errors import import_extra

ARCHIVE = "cuhk-03.mat"
PEOPLE, TEST_PEOPLE, TRIALS = 1467, 100, 20
_NAME = re.compile(r"(?P<identity>\d_\d{3})_(?P<view>[12])_\d\d")


@dataclass
class Cuhk03:
    """Reads cuhk-03.mat, its extracted images (images_detected/1_001_1_01.png), or cuhk03-np.

    The classic protocol has 20 trials of 100 test identities, the archive's own if it is there;
    view 1 queries a single-shot gallery from view 2. The new one is a fixed split of 767 and 700
    identities under Market-1501's rules. It needs cuhk03-np, or its authors'
    cuhk03_new_protocol_config_*.mat beside the images.
    """

    boxes: Annotated[
        Literal["detected", "labelled", "labeled"],
        Setting("Found by a detector, or drawn by hand."),
    ] = "detected"
    protocol: Annotated[
        Literal["auto", "classic", "new"], Setting("auto is new for cuhk03-np, and else classic.")
    ] = "auto"

    @property
    def _kind(self) -> str:
        return "detected" if self.boxes == "detected" else "labeled"

    def recognises(self, path: Path) -> bool:
        presplit = subfolder(path, self._kind)
        extracted = subfolder(path, f"images_{self._kind}")
        return bool(_archive(path) or extracted or (presplit and Market().recognises(presplit)))

    def read(self, path: Path) -> Dataset:
        new_protocol = f"{self.boxes} boxes; 767/700 split"
        if (presplit := subfolder(path, self._kind)) and self.protocol != "classic":
            return replace(Market().read(presplit), protocol=new_protocol)
        archive, notes = _archive(path), []
        if extracted := subfolder(path, f"images_{self._kind}"):
            names = {file: _NAME.fullmatch(Path(file).stem) for file in pictures_in(extracted)}
            samples = [Sample(file, n["identity"], n["view"]) for file, n in names.items() if n]
            notes = stray_notes([file for file, name in names.items() if not name])
        elif archive:
            samples = _archived_samples(archive, self._kind)
        else:
            raise InputError(f"{path} has neither {ARCHIVE} nor a folder images_{self._kind}.")
        people = sorted({str(sample.identity) for sample in samples})
        if len(people) < PEOPLE:
            notes.append(
                f"This is {len(people):,} of CUHK03's {PEOPLE:,} people: scores are indicative."
            )

        source = "file names" if extracted else ARCHIVE
        if self.protocol == "new":
            home = path if path.is_dir() else path.parent
            config = home / f"cuhk03_new_protocol_config_{self._kind}.mat"
            samples = _with_new_split(samples, config)
            return Dataset(samples, new_protocol, notes=notes, labels_from=source)

        def trial(tested: set[str]) -> Trial:
            def view(number: str) -> Indices:
                return rows_where(samples, lambda s: s.identity in tested and s.camera == number)

            train = rows_where(samples, lambda s: s.identity not in tested)
            return Trial(train, view("1"), view("2"))

        count = min(TEST_PEOPLE, len(people) // 2)
        return Dataset(
            samples,
            f"{self.boxes} boxes; {count} test identities; view 1 queries view 2",
            [trial(tested) for tested in _archived_tests(archive)]
            if archive
            else lambda rng: trial(set(rng.permutation(people)[:count])),
            "cmc(gallery=single)",
            notes=notes,
            trial_count=TRIALS,
            labels_from=source,
        )


def _archive(path: Path) -> Path | None:
    places = (path, path / ARCHIVE, path / "cuhk03_release" / ARCHIVE)
    return next((place for place in places if place.name == ARCHIVE and place.is_file()), None)


def _open(archive: Path, key: str) -> tuple[Any, list[Any]]:
    """The file, and the arrays that one of its cell arrays refers to."""
    h5py = import_extra("h5py", "cuhk03", f"Reading {ARCHIVE}")
    try:
        file = h5py.File(archive, "r")
        return file, [file[reference][:].T for reference in file[key][0]]
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{archive} is not CUHK03's archive, or is cut short: {error}") from None


def _archived_samples(archive: Path, kind: str) -> list[Sample]:
    file, pairs = _open(archive, kind)
    samples = []
    for pair, people in enumerate(pairs, 1):
        for (person, slot), reference in np.ndenumerate(people):
            if file[reference].ndim == 3:  # Some slots are empty.
                identity, view = f"{pair}_{person + 1:03d}", str(slot // 5 + 1)
                name = f"{archive}/{kind}/{identity}_{view}_{slot + 1:02d}"
                pixels = partial(_pixels, file, reference)
                samples.append(Sample(name, identity, view, pixels=pixels))
    return samples


def _pixels(file: Any, reference: Any) -> Images:
    return np.ascontiguousarray(file[reference][:].T, np.uint8)


def _archived_tests(archive: Path) -> list[set[str]]:
    _, tests = _open(archive, "testsets")
    return [{f"{pair}_{person:03d}" for pair, person in test.astype(int)} for test in tests]


def _with_new_split(samples: list[Sample], config: Path) -> list[Sample]:
    if not config.is_file():
        raise InputError(f"The new protocol needs {config}, or a copy of cuhk03-np.")
    files = read_matrix(config, "filelist", str).ravel()
    splits = {
        Path(files[index - 1]).stem: split
        for split in SPLITS
        for index in read_matrix(config, f"{split}_idx").ravel()
    }
    return [replace(sample, split=splits.get(Path(sample.path).stem)) for sample in samples]
