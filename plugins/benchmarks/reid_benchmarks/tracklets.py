"""Video benchmarks, in which a whole tracklet asks and a whole tracklet is found."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

from reid_benchmarks.layout import read_matrix
from reid_core import InputError, Setting
from reid_core.data.dataset import Dataset, Indices, Sample, Split, Trial
from reid_core.data.files import pictures_in, read_text, subfolder, subfolders
from reid_core.data.trials import JUNK, halve_identities, rows_where

_PERSON = re.compile(r"person_?\d+")


@dataclass
class Tracklets:
    frames: Annotated[
        int, Setting("Use so many of a tracklet's frames, evenly spaced. 0 is all.", at_least=0)
    ] = 8

    def chosen(self, files: Sequence[str]) -> list[str]:
        count = min(self.frames or len(files), len(files))
        return [files[(2 * n + 1) * len(files) // (2 * count)] for n in range(count)]

    def dataset(self, samples: list[Sample], protocol: str, trials: Any, source: str) -> Dataset:
        used = f"up to {self.frames}" if self.frames else "all"
        protocol += f"; tracklets pooled from {used} frames"
        return Dataset(
            samples, protocol, trials, trial_count=10, labels_from=source, tracklets=True
        )


class Mars(Tracklets):
    """One fixed split. As in its authors' code, the gallery is every test tracklet, queries too.

    The identity -1 is junk, and 0000 is distractors. It needs the authors' folder info/.
    """

    def recognises(self, path: Path) -> bool:
        return all(subfolder(path, f"bbox_{half}") for half in ("train", "test"))

    def read(self, path: Path) -> Dataset:
        if not (info := subfolder(path, "info")):
            raise InputError(
                f"{path} has no folder info, which holds MARS's tracklets and queries. "
                "Copy it from the authors' MARS-evaluation."
            )
        queries = set(read_matrix(info / "query_IDX.mat", "query_IDX").ravel().tolist())
        samples = []
        for half in ("train", "test"):
            folder = subfolder(path, f"bbox_{half}") or path / f"bbox_{half}"
            names = read_text(info / f"{half}_name.txt").split()
            table = read_matrix(info / f"tracks_{half}_info.mat", f"track_{half}_info")
            if table.shape[1] != 4 or table[:, 1].max() > len(names):
                raise InputError(f"{half}_name.txt does not match its tracklets. Copy {info} anew.")
            for number, (first, last, person, camera) in enumerate(table.tolist(), 1):
                tested: Split = "query" if number in queries else "gallery"
                labels = JUNK if person == -1 else f"{person:04d}", str(camera)
                split: Split = "train" if half == "train" else tested
                samples += [
                    Sample(str(folder / name[:4] / name), *labels, split, track=f"{half}-{number}")
                    for name in self.chosen(names[first - 1 : last])
                ]
        splits = np.array([sample.split for sample in samples])
        masks = splits == "train", splits == "query", splits != "train"
        trials = [Trial(*map(np.flatnonzero, masks))]
        return self.dataset(samples, "the published split", trials, "the folder info")


class TwoCameras(Tracklets):
    """One tracklet of each person in each camera. The first camera queries the second."""

    wrapper: ClassVar[str]
    """The folder that the archive unpacks to."""
    sequences: ClassVar[str]
    cameras: ClassVar[tuple[str, str]]

    def admits(self, person: str, lengths: list[int]) -> bool:
        return all(lengths)

    def published_splits(self, home: Path) -> Path | None:
        return None

    def recognises(self, path: Path) -> bool:
        return all(self._people(path))

    def read(self, path: Path) -> Dataset:
        views = self._people(path)
        samples, people = [], []
        for person in sorted(views[0].keys() & views[1].keys()):
            tracklets = [pictures_in(view[person]) for view in views]
            if self.admits(person, [len(files) for files in tracklets]):
                people.append(person)
                for camera, files in zip(self.cameras, tracklets, strict=True):
                    samples += [Sample(f, person, camera, track=person) for f in self.chosen(files)]
        if not samples:
            folders = " and ".join(f"{self.sequences}/{camera}" for camera in self.cameras)
            raise InputError(f"{path} has nobody with a long enough tracklet in both {folders}.")
        everyone = np.arange(len(samples))
        asks = np.array([sample.camera == self.cameras[0] for sample in samples])

        def testing(rows: Indices) -> Trial:
            return Trial(np.setdiff1d(everyone, rows), rows[asks[rows]], rows[~asks[rows]])

        def drawn(rng: np.random.Generator) -> Trial:
            return testing(halve_identities(samples, everyone, rng).query)

        def listed(order: Indices) -> Trial:
            tested = {people[number - 1] for number in order[: len(order) // 2]}
            return testing(rows_where(samples, lambda sample: sample.identity in tested))

        direction = " queries ".join(self.cameras)
        if not (file := self.published_splits(self._home(path))):
            protocol = f"{len(people)} identities halved at random; {direction}"
            return self.dataset(samples, protocol, drawn, "folder names")
        orders = read_matrix(file, "ls_set")
        if any(sorted(order) != list(range(1, len(people) + 1)) for order in orders):
            raise InputError(
                f"{file} splits {orders.shape[1]} people, but the folders hold {len(people)}. "
                "Restore them, or remove that file to draw splits at random."
            )
        trials = [listed(order) for order in orders]
        return self.dataset(samples, f"the published splits; {direction}", trials, "folder names")

    def _home(self, path: Path) -> Path:
        return subfolder(path, self.wrapper) or path

    def _people(self, path: Path) -> list[dict[str, Path]]:
        """For each camera, its folders by name."""
        sequences = subfolder(self._home(path), self.sequences)
        views = [sequences and subfolder(sequences, camera) for camera in self.cameras]
        listings = [subfolders(view) if view else [] for view in views]
        return [{f.name: f for f in each if _PERSON.fullmatch(f.name)} for each in listings]


class IlidsVid(TwoCameras):
    """150 training and 150 test identities, in the ten published splits if their file is there."""

    wrapper, sequences, cameras = "i-LIDS-VID", "sequences", ("cam1", "cam2")

    def published_splits(self, home: Path) -> Path | None:
        name = "train-test people splits/train_test_splits_ilidsvid.mat"
        return next((f for up in (home, home.resolve().parent) if (f := up / name).is_file()), None)


@dataclass
class Prid2011(TwoCameras):
    """89 training and 89 test identities, drawn at random. Camera A queries camera B."""

    shortest: Annotated[
        int, Setting("Leave out people who have fewer frames in either camera.", at_least=1)
    ] = 27

    wrapper, sequences, cameras = "prid_2011", "multi_shot", ("cam_a", "cam_b")

    def admits(self, person: str, lengths: list[int]) -> bool:
        # Past 200, the two cameras give the same number to different people.
        return int(re.sub(r"\D", "", person)) <= 200 and min(lengths) >= self.shortest
