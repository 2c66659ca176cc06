"""Benchmarks with several pictures of each person and no usable camera labels."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from reid_benchmarks.layout import NamedFiles
from reid_core import InputError, Setting
from reid_core.data.dataset import Dataset, Sample, Trial
from reid_core.data.files import pictures_in, subfolder, subfolders
from reid_core.data.trials import halve_identities, rows_where
from reid_core.errors import some_of

SINGLE_SHOT = "cmc(gallery=single)"
_PROBES = {
    "all": "cameras ignored",
    "half": "half of each person's images query the rest",
    "clips": "each person's first clip is the gallery, and their others query it",
}
_PROBES_HELP = "all query a single-shot gallery; otherwise these query the rest, multi-shot."


@dataclass
class OnePool(NamedFiles):
    train: Annotated[
        int | None, Setting("How many identities train; half if unset.", at_least=1)
    ] = None
    probes: Annotated[Literal["all", "half"], Setting(_PROBES_HELP)] = "all"

    def locate(self, root: Path, folder: str) -> Path | None:
        return root if root.resolve().name.lower() == folder.lower() else subfolder(root, folder)

    def dataset(self, samples: list[Sample]) -> Dataset:
        counts = Counter(sample.identity for sample in samples)
        rows = rows_where(samples, lambda sample: counts[sample.identity] > 1)
        alone = [identity for identity, count in counts.items() if count == 1]
        notes = [f"Identities with one image are left out: {some_of(alone)}."] if alone else []
        if self.train and self.train > (most := len(counts) - len(alone) - 2):
            raise InputError(f"At most {most} identities can train, to leave two for testing.")

        def draw(rng: np.random.Generator) -> Trial:
            trial = halve_identities(samples, rows, rng, self.train)
            if self.probes == "all":
                return trial
            people = defaultdict(list)
            for row in trial.query.tolist():
                people[samples[row].identity].append(row)
            shown = [row for own in people.values() for row in self.gallery(samples, own, rng)]
            return Trial(trial.train, np.setdiff1d(trial.query, shown), np.sort(shown))

        split = f"{self.train} identities train" if self.train else "identities halved at random"
        evaluator = SINGLE_SHOT if self.probes == "all" else Dataset.evaluator
        return Dataset(samples, f"{split}; {_PROBES[self.probes]}", draw, evaluator, notes=notes)

    def gallery(self, samples: list[Sample], own: list[int], rng: np.random.Generator) -> list[int]:
        """Those of one person's rows that are searched."""
        return rng.permutation(own)[: len(own) // 2].tolist()


class Caviar(OnePool):
    """36 training and 36 test identities, drawn at random, with a single-shot gallery."""

    folders = ("CAVIARa",)
    pattern = re.compile(r"(?P<identity>\d{4})\d{3}\.\w+")


class Ilids(OnePool):
    """59 training and 60 test identities, drawn at random, with a single-shot gallery."""

    folders = ("Persons",)
    pattern = Caviar.pattern


@dataclass
class ThreeDPes(OnePool):
    """96 training and 96 test identities, drawn at random, with a single-shot gallery."""

    probes: Annotated[Literal["all", "half", "clips"], Setting(_PROBES_HELP)] = "all"  # type: ignore[assignment]

    folders = ("RGB",)
    pattern = re.compile(r"(?P<identity>\d+)_\d+_FRAME_\d+_RGB\.\w+", re.IGNORECASE)

    def gallery(self, samples: list[Sample], own: list[int], rng: np.random.Generator) -> list[int]:
        if self.probes != "clips":
            return super().gallery(samples, own, rng)
        # The name's second number is shared by the frames of one clip. It is no camera.
        clips = [int(Path(samples[row].path).name.split("_")[1]) for row in own]
        return [row for row, clip in zip(own, clips, strict=True) if clip == min(clips)]


@dataclass
class Ethz:
    """As in Mubariz: 42 training and 41 test identities of seq1, with a single-shot gallery."""

    sequence: Annotated[int, Setting("Which of the three.", at_least=1, at_most=3)] = 1
    images: Annotated[int, Setting("Each trial draws at most so many a person.", at_least=2)] = 10

    def recognises(self, path: Path) -> bool:
        return bool(self._people(path))

    def read(self, path: Path) -> Dataset:
        people = self._people(path)
        samples = [Sample(file, folder.name) for folder in people for file in pictures_in(folder)]
        if not samples:
            raise InputError(f"{path} has no pictures like seq{self.sequence}/p001/*.png.")
        identities = np.array([sample.identity for sample in samples])
        groups = [np.flatnonzero(identities == identity) for identity in np.unique(identities)]

        def draw(rng: np.random.Generator) -> Trial:
            rows = np.sort(np.concatenate([rng.permutation(g)[: self.images] for g in groups]))
            return halve_identities(samples, rows, rng, train=(len(groups) + 1) // 2)

        protocol = (
            f"seq{self.sequence}; identities halved at random; up to {self.images} images each"
        )
        return Dataset(samples, protocol, draw, SINGLE_SHOT, labels_from="folder names")

    def _people(self, root: Path) -> list[Path]:
        sequence = subfolder(root, f"seq{self.sequence}")
        folders = subfolders(sequence) if sequence else []
        return folders if all(re.fullmatch(r"p\d{3}", folder.name) for folder in folders) else []
