"""Market-1501, and the data sets that copy its layout."""

import re

from reid_benchmarks.layout import NamedFiles
from reid_core.data.dataset import Dataset, Sample, Split
from reid_core.data.files import MARKET_NAME

_SPLITS: dict[str, Split] = {
    "bounding_box_train": "train",
    "query": "query",
    "bounding_box_test": "gallery",
}


class Market(NamedFiles):
    """One fixed split. The identity -1 is junk, and 0000 is distractors, which stay in the gallery.

    Other data sets in this layout, such as DukeMTMC-reID, read the same way.
    """

    folders = tuple(_SPLITS)
    pattern = MARKET_NAME

    def sample(self, path: str, folder: str, name: re.Match[str]) -> Sample:
        return Sample(path, name["identity"], name["camera"], _SPLITS[folder])

    def dataset(self, samples: list[Sample], notes: list[str]) -> Dataset:
        return Dataset(samples, "the published split", notes=notes)
