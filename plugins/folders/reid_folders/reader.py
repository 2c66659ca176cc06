"""The `folders` component."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from reid_core import InputError, Setting
from reid_core.data.dataset import (
    SPLITS,
    AmbiguousLayoutError,
    Dataset,
    Sample,
    Split,
    UnknownLayoutError,
)
from reid_core.data.files import MARKET_NAME, pictures_in, pictures_under, subfolders
from reid_core.data.recordings import in_own_recording
from reid_core.errors import some_of
from reid_folders.evidence import Contents, Folder, infer_levels
from reid_folders.roles import role_of, sounds_like_holder, split_of

_LEVELS = ("identity", "camera", "track", "skip")


@dataclass
class Folders:
    """Reads alice/1.jpg, or 0002_c1s1_000451_03.jpg as identity 0002 on camera 1.

    Either may sit inside train/, query/ and gallery/. Without those, identities are halved at
    random. A folder that is named like a split, a camera, a day, a track or a class is no person.
    """

    levels: Annotated[
        str,
        Setting(
            "What nested folders mean, such as camera/identity: each is identity, camera, track "
            "or skip. auto goes by their names."
        ),
    ] = "auto"

    fallback = True

    def recognises(self, path: Path) -> bool:
        names = [Path(file).name for file in pictures_in(path)]
        return any(map(MARKET_NAME.fullmatch, names)) or any(map(pictures_under, subfolders(path)))

    def read(self, path: Path) -> Dataset:
        return self._read(path, pictures_under(path))

    def read_siblings(self, folders: Sequence[Path]) -> Dataset:
        """As their parent would be read, if it held nothing else."""
        return self._read(folders[0].parent, [f for each in folders for f in pictures_under(each)])

    def _read(self, root: Path, pictures: list[str]) -> Dataset:
        if not pictures:
            raise UnknownLayoutError(f"There are no pictures in {root}.")
        given, by_parent = self._given_levels(), defaultdict(list)
        for file in pictures:
            by_parent[os.path.dirname(file)].append(file)  # noqa: PTH120 (many times faster)
        files = {Path(parent).relative_to(root).parts: each for parent, each in by_parent.items()}
        contents = {folder: {_named(f).get("identity") for f in files[folder]} for folder in files}
        while _is_wrapped(root, contents, given):
            root /= next(iter(files))[0]
            files = {folder[1:]: each for folder, each in files.items()}
            contents = {folder[1:]: named for folder, named in contents.items()}

        splits = _splits(root, list(files), given)
        labelled = {folder: contents[folder] for folder in files if not splits or folder in splits}
        if given:
            levels = {folder: _around_splits(folder, given, splits) for folder in labelled}
        else:
            levels = infer_levels(root, labelled)
        samples = _samples(root, files, levels, splits)

        evidence = {
            "folder names": any("identity" in meanings for meanings in levels.values()),
            "file names": any(labelled[f] - {None} for f in levels if "identity" not in levels[f]),
        }
        source = " and ".join(name for name, counts in evidence.items() if counts)
        notes = [] if source or given else _why_nobody(root, list(files))
        return Dataset(samples, notes=notes, labels_from=source)

    def _given_levels(self) -> list[str]:
        levels = [level.strip() for level in self.levels.lower().split("/")]
        if levels == ["auto"]:
            return []
        labels = [level for level in levels if level != "skip"]
        if not {*levels} <= {*_LEVELS} or len({*labels}) < len(labels):
            raise InputError(
                f"folders' levels must be auto, or like camera/identity, not '{self.levels}'. "
                "Name identity, camera and track once at most, and skip any other level."
            )
        return levels


def _named(file: str) -> dict[str, str]:
    named = MARKET_NAME.fullmatch(file.rpartition(os.sep)[2])
    return named.groupdict() if named else {}


def _is_wrapped(root: Path, contents: Contents, given: list[str]) -> bool:
    """Whether everything is inside one folder that is not a person's, as after unzipping."""
    tops = {folder[:1] for folder in contents}
    if len(tops) > 1 or () in tops:
        return False
    ((top,),) = tops
    depth = max(map(len, contents))
    if depth <= len(given) or role_of(top) not in (None, "holder"):
        return False
    if any(len(folder) > 2 and split_of(folder[1]) for folder in contents):
        return True
    if len(given) > 1 or (depth > 1 and (sounds_like_holder(top) or top == root.resolve().name)):
        return True
    named = set().union(*contents.values())
    return not given and None not in named and len(named) > 1


def _splits(root: Path, folders: list[Folder], given: list[str]) -> dict[Folder, Split]:
    """The split of each folder that is in one. The innermost name counts: test/query/ asks."""
    found = {
        folder: words[-1]
        for folder in folders
        if (words := [word for name in folder if (word := split_of(name))])
    }
    if "query" in found.values() and "gallery" not in found.values():
        found = {folder: word.replace("test", "gallery") for folder, word in found.items()}
    if {"query", "gallery"} <= {*found.values()}:
        return {folder: split for folder in found for split in SPLITS if found[folder] == split}
    if len(found) == sum(map(bool, folders)) > 0 and not given:
        names = sorted({name for folder in folders for name in folder if split_of(name)})
        raise AmbiguousLayoutError(
            f"{root} has the folders {', '.join(names)}. A split needs both query and gallery, "
            "and train if anything is to be learned. Or give one folder of identities, or pool "
            f"them with 'folders(levels=skip/identity):{root}'."
        )
    return {}


def _around_splits(folder: Folder, given: list[str], splits: dict[Folder, Split]) -> list[str]:
    """The user's levels do not count the folders of a split."""
    rest = iter(given)
    return ["skip" if splits and split_of(name) else next(rest, "skip") for name in folder]


def _samples(
    root: Path,
    files: dict[Folder, list[str]],
    levels: dict[Folder, list[str]],
    splits: dict[Folder, Split],
) -> list[Sample]:
    """Folders overrule the file's name. A track belongs to the folder that holds it."""
    samples: dict[str, Sample] = {}
    recordings = defaultdict(list)
    for folder, paths in files.items():
        if folder not in levels:
            samples |= {path: Sample(path) for path in paths}
            continue
        meanings = levels[folder]
        own = {level: folder[meanings.index(level)] for level in _LEVELS if level in meanings}
        for path in paths:
            labels = _named(path) | own
            identity, camera, track = map(labels.get, ("identity", "camera", "track"))
            samples[path] = Sample(path, identity, camera, splits.get(folder), track=track)
            if track:
                recordings[folder[: meanings.index("track")]].append(samples[path])
    for above, members in recordings.items():
        title = "-".join(above) or root.resolve().name
        samples |= {sample.path: sample for sample in in_own_recording(members, title)}
    return list(samples.values())


def _why_nobody(root: Path, folders: list[Folder]) -> list[str]:
    names = dict.fromkeys(name for folder in folders for name in folder)
    roles = {role_of(name) for name in names} - {"holder"}
    if not roles:
        return []
    return [
        f"{root} has a folder for each {' and '.join(sorted(map(str, roles)))} "
        f"({some_of(list(names), 3)}), but nothing says who is in each picture. "
        f"If those are people, write 'folders(levels=identity):{root}'."
    ]
