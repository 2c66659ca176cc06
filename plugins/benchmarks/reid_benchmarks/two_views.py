"""Benchmarks with one picture of each person in each of two views."""

import re

import numpy as np

from reid_benchmarks.layout import NamedFiles
from reid_core.data.dataset import Dataset, Sample, Trial
from reid_core.data.trials import halve_identities, rows_where


class TwoViews(NamedFiles):
    def sample(self, path: str, folder: str, name: re.Match[str]) -> Sample:
        return Sample(path, name["identity"], camera=folder)

    def dataset(self, samples: list[Sample]) -> Dataset:
        first, second = self.folders
        probes = np.array([sample.camera == first for sample in samples])
        probed = {sample.identity for sample in samples if sample.camera == first}
        paired = rows_where(samples, lambda sample: sample.identity in probed)
        distractors = rows_where(samples, lambda sample: sample.identity not in probed)

        def draw(rng: np.random.Generator) -> Trial:
            halves = halve_identities(samples, paired, rng)
            test = halves.query
            return Trial(
                halves.train, test[probes[test]], np.union1d(test[~probes[test]], distractors)
            )

        protocol = f"identities halved at random; {first} queries {second}"
        if len(distractors):
            protocol += f", with {len(distractors):,} distractors"
        return Dataset(samples, protocol, draw)


class Viper(TwoViews):
    """316 training and 316 test identities, drawn at random. Camera A queries camera B."""

    folders = ("cam_a", "cam_b")
    pattern = re.compile(r"(?P<identity>\d{3})_\d{1,3}\.\w+")


class Prid450s(TwoViews):
    """225 training and 225 test identities, drawn at random. Camera A queries camera B."""

    folders = ("cam_a", "cam_b")
    pattern = re.compile(r"img_(?P<identity>\d{4})\.\w+", re.IGNORECASE)


class Grid(TwoViews):
    """125 training and 125 test identities, drawn at random. All 775 distractors join the gallery.

    The probe and gallery folders count as the two cameras.
    """

    folders = ("probe", "gallery")
    pattern = re.compile(r"(?P<identity>\d{4})(?:_\d+){6}\.\w+")

    def sample(self, path: str, folder: str, name: re.Match[str]) -> Sample:
        # The distractors share a number, but are different people.
        return Sample(path, name["identity"] if int(name["identity"]) else name[0], camera=folder)
