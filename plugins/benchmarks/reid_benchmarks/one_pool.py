"""Benchmarks with several pictures of each person and no usable camera labels."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from reid_benchmarks.layout import NamedFiles
from reid_core import InputError, Setting
from reid_core.data.dataset import Dataset, Sample, Trial
from reid_core.data.files import pictures_in, subfolder, subfolders
from reid_core.data.trials import halve_identities, rows_where
from reid_core.errors import some_of

SINGLE_SHOT = "cmc(gallery=single)"


class OnePool(NamedFiles):
    def locate(self, root: Path, folder: str) -> Path | None:
        return root if root.resolve().name.lower() == folder.lower() else subfolder(root, folder)

    def dataset(self, samples: list[Sample], notes: list[str]) -> Dataset:
        counts = Counter(sample.identity for sample in samples)
        rows = rows_where(samples, lambda sample: counts[sample.identity] > 1)
        if alone := [identity for identity, count in counts.items() if count == 1]:
            notes = [*notes, f"Identities with one image are left out: {some_of(alone)}."]
        return Dataset(
            samples,
            "identities halved at random; cameras ignored",
            lambda rng: halve_identities(samples, rows, rng),
            SINGLE_SHOT,
            notes=notes,
        )


class Caviar(OnePool):
    """36 training and 36 test identities, drawn at random, with a single-shot gallery."""

    folders = ("CAVIARa",)
    pattern = re.compile(r"(?P<identity>\d{4})\d{3}\.\w+")


class Ilids(OnePool):
    """59 training and 60 test identities, drawn at random, with a single-shot gallery."""

    folders = ("Persons",)
    pattern = Caviar.pattern


class ThreeDPes(OnePool):
    """96 training and 96 test identities, drawn at random, with a single-shot gallery."""

    folders = ("RGB",)
    pattern = re.compile(r"(?P<identity>\d+)_\d+_FRAME_\d+_RGB\.\w+", re.IGNORECASE)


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
