"""MSMT17, whose labels are in lists."""

import re
from collections.abc import Iterator
from pathlib import Path

from reid_core import InputError
from reid_core.data.dataset import Dataset, Sample, Split
from reid_core.data.files import read_text, subfolder

_LISTS: dict[str, Split] = {
    "list_train.txt": "train",
    "list_val.txt": "train",
    "list_query.txt": "query",
    "list_gallery.txt": "gallery",
}
_LINE = re.compile(r"(?P<file>\d+/\d+_\d+_0*(?P<camera>\d+)_\S+)\s+(?P<identity>\d+)")


class Msmt17:
    """One fixed split, of either version. The validation list trains too.

    Both picture folders number their people from 0, so identities read train-0 and test-0.
    """

    def recognises(self, path: Path) -> bool:
        return all((path / name).is_file() for name in ("list_query.txt", "list_gallery.txt"))

    def read(self, path: Path) -> Dataset:
        samples = [sample for name in _LISTS for sample in _listed(path, name)]
        return Dataset(samples, "the published split", labels_from="the list files")


def _listed(root: Path, name: str) -> Iterator[Sample]:
    split = _LISTS[name]
    half = "train" if split == "train" else "test"
    if not (folder := subfolder(root, half, f"mask_{half}_v2")):
        raise InputError(f"{root} has MSMT17's lists, but no folder {half} or mask_{half}_v2.")
    for number, line in enumerate(read_text(root / name).splitlines(), 1):
        if found := _LINE.fullmatch(line.strip()):
            identity = f"{half}-{int(found['identity'])}"
            yield Sample(str(folder / found["file"]), identity, found["camera"], split)
        elif line.strip():
            raise InputError(
                f"{root / name}, line {number}: expected a picture and its person's number, "
                "as in '0000/0000_000_01_0303morning_0015_0.jpg 0'."
            )
