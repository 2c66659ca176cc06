"""Market-1501, and the data sets that copy its layout."""

import re
from dataclasses import replace
from pathlib import Path

from reid_benchmarks.layout import NamedFiles
from reid_core.data.dataset import SPLITS, Dataset, Sample
from reid_core.data.files import MARKET_NAME, pictures_in, subfolder


class Market(NamedFiles):
    """One fixed split. The identity -1 is junk, and 0000 is distractors, which stay in the gallery.

    Multi-query pools the hand-drawn boxes in gt_bbox. Other data sets in this layout, such as
    DukeMTMC-reID, read the same way.
    """

    folders = ("bounding_box_train", "query", "bounding_box_test")
    pattern = MARKET_NAME

    def sample(self, path: str, folder: str, name: re.Match[str]) -> Sample:
        return Sample(path, name["identity"], name["camera"], SPLITS[self.folders.index(folder)])

    def read(self, path: Path) -> Dataset:
        def views() -> list[Sample]:
            folder = subfolder(path, "gt_bbox")
            names = self._names(pictures_in(folder) if folder else [])
            return [Sample(file, name["identity"], name["camera"]) for file, name in names if name]

        return replace(super().read(path), query_views=views)

    def dataset(self, samples: list[Sample]) -> Dataset:
        return Dataset(samples, "the published split")


class Veri(Market):
    """One fixed split of vehicles, scored image to image."""

    folders = ("image_train", "image_query", "image_test")
