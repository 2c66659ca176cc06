"""What the benchmarks' readers share: labels in file names, and MATLAB files."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from reid_core import InputError
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.files import pictures_in, pictures_under, subfolder
from reid_core.errors import some_of


class NamedFiles:
    folders: ClassVar[tuple[str, ...]]
    pattern: ClassVar[re.Pattern[str]]
    """What a picture's file name looks like."""

    def sample(self, path: str, folder: str, name: re.Match[str]) -> Sample:
        return Sample(path, name["identity"])

    def dataset(self, samples: list[Sample]) -> Dataset:
        raise NotImplementedError

    def locate(self, root: Path, folder: str) -> Path | None:
        return subfolder(root, folder)

    def recognises(self, path: Path) -> bool:
        found = [self.locate(path, folder) for folder in self.folders]
        return all(
            folder and any(name for _, name in self._names(pictures_in(folder))) for folder in found
        )

    def read(self, path: Path) -> Dataset:
        samples, strays = [], []
        for folder in self.folders:
            found = self.locate(path, folder)
            names = list(self._names(pictures_under(found))) if found else []
            if not any(name for _, name in names):
                raise InputError(
                    f"{path} has no folder {folder} with pictures named in this benchmark's way. "
                    "`reid plugins` shows the layouts."
                )
            samples += [self.sample(file, folder, name) for file, name in names if name]
            strays += [file for file, name in names if not name]
        dataset = self.dataset(samples)
        notes = [*stray_notes(strays), *dataset.notes]
        return replace(dataset, notes=notes, labels_from="file names")

    def _names(self, files: list[str]) -> Iterator[tuple[str, re.Match[str] | None]]:
        return ((file, self.pattern.fullmatch(file.rpartition(os.sep)[2])) for file in files)


def stray_notes(strays: list[str]) -> list[str]:
    note = f"Pictures that are not named like the rest are left out: {some_of(strays, 3)}."
    return [note] if strays else []


def read_matrix(file: Path, name: str, kind: type = np.int64) -> NDArray[Any]:
    from scipy.io import loadmat  # Every command imports the readers, and few need this.

    try:  # Squeezing unwraps the strings of a cell array.
        return np.atleast_2d(loadmat(str(file), squeeze_me=kind is str)[name]).astype(kind)
    except Exception as error:  # A damaged file can make SciPy raise anything.
        raise InputError(f"Cannot read the matrix {name} in {file}: {error}") from None
