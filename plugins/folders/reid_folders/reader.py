"""The `folders` component."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from reid_core import Setting
from reid_core.data.dataset import Dataset, Sample, Split, UnknownLayoutError
from reid_core.data.files import MARKET_NAME, pictures_in, pictures_under, subfolders

_SPLITS: dict[str, Split] = {
    "train": "train",
    "bounding_box_train": "train",
    "query": "query",
    "probe": "query",
    "gallery": "gallery",
    "bounding_box_test": "gallery",
}
_OTHER_SPLITS = {"test", "val", "valid", "validation"}
_CAMERA = re.compile(r"(?:cam|camera|view)[ _-]?(?:\d+|[a-z])", re.IGNORECASE)

Levels = Literal["auto", "identity", "identity/camera", "camera/identity"]
Parts = tuple[str, ...]


@dataclass
class Folders:
    """Reads alice/1.jpg, or 0002_c1s1_000451_03.jpg as identity 0002 on camera 1.

    Either may sit inside train/, query/ and gallery/. Without those, identities are halved at
    random. Cameras come from Market-style names, or from a second level of folders.
    """

    levels: Annotated[
        Levels, Setting("What nested folders mean. auto knows cameras named like cam1 or camera_a.")
    ] = "auto"

    fallback = True

    def recognises(self, path: Path) -> bool:
        names = [Path(file).name for file in pictures_in(path)]
        return any(map(MARKET_NAME.fullmatch, names)) or any(map(pictures_under, subfolders(path)))

    def read(self, path: Path) -> Dataset:
        files = {file: Path(file).relative_to(path).parts for file in pictures_under(path)}
        if not files:
            raise UnknownLayoutError(f"There are no pictures in {path}.")
        while _is_wrapped(list(files.values())):
            files = {file: parts[1:] for file, parts in files.items()}

        tops = {parts[0].lower() for parts in files.values() if len(parts) > 1}
        splits = {_SPLITS[top] for top in tops if top in _SPLITS}
        if (splits or tops <= _OTHER_SPLITS) and tops and not {"query", "gallery"} <= splits:
            raise UnknownLayoutError(
                f"{path} has the folders {', '.join(sorted(tops))}. A split needs both query and "
                "gallery, and train if anything is to be learned. Or give one folder of identities."
            )
        by_split: dict[Split | None, dict[str, Parts]] = defaultdict(dict)
        for file, parts in files.items():
            split = _SPLITS.get(parts[0].lower()) if len(parts) > 1 else None
            by_split[split][file] = parts[1:] if split else parts

        samples = [Sample(file) for file in by_split.pop(None, ())] if splits else []
        for split, members in by_split.items():
            levels = _levels(path, list(members.values())) if self.levels == "auto" else self.levels
            samples += [
                Sample(file, *_labels(parts, levels), split) for file, parts in members.items()
            ]
        return Dataset(samples)


def _is_wrapped(files: list[Parts]) -> bool:
    """Whether everything is inside one folder that is not a person's, as after unzipping."""
    top = files[0][0]
    if top.lower() in _SPLITS or any(len(parts) < 2 or parts[0] != top for parts in files):
        return False
    return any(len(parts) > 2 for parts in files) or all(
        MARKET_NAME.fullmatch(p[-1]) for p in files
    )


def _levels(root: Path, files: list[Parts]) -> Levels:
    nested = {parts[:2] for parts in files if len(parts) > 2}
    if all(_CAMERA.fullmatch(parts[0]) for parts in files if len(parts) > 1):
        if not nested and not all(MARKET_NAME.fullmatch(p[-1]) for p in files if len(p) > 1):
            raise UnknownLayoutError(
                f"{root} has a folder for each camera, but nothing says who is in each picture. "
                "Use camera/identity/picture.jpg, or a CSV manifest."
            )
        return "camera/identity"
    if nested and all(_CAMERA.fullmatch(inner) for _, inner in nested):
        return "identity/camera"
    if len({inner for _, inner in nested}) < len(nested):
        raise UnknownLayoutError(
            f"In a path like {'/'.join(min(nested))}/ either folder could be the identity. Write "
            f"'folders(levels=identity/camera):{root}', or levels=camera/identity, or "
            "levels=identity to ignore the inner folders."
        )
    return "identity"


def _labels(parts: Parts, levels: Levels) -> tuple[str | None, str | None]:
    """The identity and the camera. Folders overrule the file's name."""
    named = MARKET_NAME.fullmatch(parts[-1])
    labels = named.groupdict() if named else {}
    labels |= dict(zip(levels.split("/"), parts[:-1], strict=False))
    return labels.get("identity"), labels.get("camera")
