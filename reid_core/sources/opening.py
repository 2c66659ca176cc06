"""Work out what a DATA or IMAGES argument means, and read it."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from reid_core.components import registry
from reid_core.components.hooks import Kind
from reid_core.components.settings import REQUIRED, parameters
from reid_core.data.arrays import Channels, InMemory, from_boxes, from_picture
from reid_core.data.dataset import AmbiguousLayoutError, Dataset, Sample, UnknownLayoutError
from reid_core.data.files import is_picture, pictures_under, subfolders
from reid_core.errors import InputError, some_of
from reid_core.recipes.plan import Planner
from reid_core.sources.census import announce
from reid_core.sources.joining import joined

Data = str | PathLike[str] | Dataset
Pictures = Data | InMemory | Iterable[Data | InMemory]

# A name has two characters at least, so a drive letter is never one.
_NAMED = re.compile(r"(?P<call>(?P<name>[\w-]{2,})\s*(?:\(.*?\))?)(?::(?P<path>.+))?", re.DOTALL)
# A folder with more sub-folders than this holds people, not a benchmark one level down.
_MAX_WRAPPED = 32

log = logging.getLogger(__name__)


def open_data(data: Data, planner: Planner) -> tuple[str, Dataset]:
    """The name of the reader that was used, and the data set."""
    if isinstance(data, Dataset):
        return "data", data
    named = _NAMED.fullmatch(data) if isinstance(data, str) else None
    entries = registry.installed().of_kind(Kind.DATASET)
    known = named and any(entry.name == named["name"].lower() for entry in entries)
    path = Path(data).expanduser()
    if named and (known or (named["path"] and not path.exists())):
        if named["path"]:
            spec = planner.component(named["call"], Kind.DATASET)
            return spec.entry.name, _read_as(spec.entry.name, spec.build(), named["path"])
        entry = registry.installed().find(named["name"], Kind.DATASET)
        if hasattr(entry.load(), "generate"):
            if path.exists():
                log.warning("'%s' is generated data. For your own %s, write ./%s", data, data, data)
            return entry.name, planner.component(named["call"], Kind.DATASET).build().generate()
        if not path.exists():
            raise InputError(f"{path} does not exist. Give the data's path, or write {data}:PATH.")
    name, path = _recognise(_existing(path))
    return name, planner.component(name, Kind.DATASET).build().read(path)


def open_loosely(data: Data, planner: Planner, uses_labels: bool = True) -> Dataset:
    """Like `open_data`, but a picture or a folder of pictures needs no labels.

    A layout that could mean two things is refused if the caller `uses_labels`.
    """
    path = None if isinstance(data, Dataset) else Path(data).expanduser()
    if path and is_picture(path.name) and path.is_file():
        return Dataset([Sample(str(path))])
    try:
        dataset = open_data(data, planner)[1]
    except UnknownLayoutError as error:
        is_doubtful = uses_labels and isinstance(error, AmbiguousLayoutError)
        if is_doubtful or not (path and path.is_dir()):
            raise
        notes = [f"No labels were read. {error}"] if subfolders(path) else []
        dataset = Dataset([Sample(file) for file in pictures_under(path)], notes=notes)
    if not dataset.samples:
        raise InputError(f"There are no pictures in {path or 'the data'}.")
    return dataset


def open_together(data: Data | Iterable[Data], planner: Planner) -> Dataset:
    """Several DATA arguments as one, in order. Each recording keeps its tracks to itself."""
    sources = [data] if isinstance(data, str | PathLike | Dataset) else list(data)
    if not sources:
        raise InputError("There is no data to read. Give a manifest, a folder or a video.")
    opened = open_sources(sources, planner, uses_labels=True)
    return opened[0][1] if len(opened) == 1 else joined(opened)


def open_sources(
    images: Pictures,
    planner: Planner,
    channels: Channels | None = None,
    uses_labels: bool = False,
) -> list[tuple[str, Dataset]]:
    """The name and the contents of each file, folder, data set or array, in the order given."""
    if isinstance(images, np.ndarray):  # One picture, or else a stack of pictures or of names.
        grey_stack = images.ndim == 3 and images.shape[2] > 4
        alone = images.ndim in (2, 3) and not grey_stack
    else:
        alone = isinstance(images, str | PathLike | Dataset | Image)
    sources: list[Any] = [images] if alone else list(images)  # type: ignore[arg-type]
    paths = {
        n: Path(s).expanduser() for n, s in enumerate(sources) if isinstance(s, str | PathLike)
    }
    globbed = _read_siblings(paths.values(), planner, uses_labels)
    opened = []
    for number, source in enumerate(sources):
        if isinstance(source, np.ndarray | Image):
            name = f"image {number}"
            opened.append((name, Dataset([from_picture(source, name, channels)])))
        elif isinstance(source, Dataset):
            opened.append(("data", open_loosely(source, planner)))
        elif number in paths:
            dataset = globbed.get(paths[number]) or open_loosely(source, planner, uses_labels)
            opened.append((str(source), dataset))
        else:
            raise InputError(f"Expected a path, an array or a Pillow image, not {type(source)}.")
    return opened


def open_each(
    images: Pictures,
    planner: Planner,
    channels: Channels | None = None,
    boxes: ArrayLike | None = None,
    uses_labels: bool = False,
) -> list[tuple[str, Sequence[Sample]]]:
    """The name and the samples of each source. What was read is logged, with any notes."""
    opened = open_sources(images, planner, channels, uses_labels)
    if not isinstance(images, np.ndarray | Image):  # A tracker's loop would fill the log.
        announce(*(dataset for _, dataset in opened))
    for note in dict.fromkeys(note for _, dataset in opened for note in dataset.notes):
        log.warning("%s", note)
    match opened:
        case _ if boxes is None:
            return [(name, dataset.samples) for name, dataset in opened]
        case [(name, Dataset(samples=[frame]))]:
            return [(name, from_boxes(frame, boxes))]
    raise InputError("Boxes go with a single frame.")


def open_images(
    images: Pictures,
    planner: Planner,
    channels: Channels | None = None,
    boxes: ArrayLike | None = None,
    uses_labels: bool = False,
) -> list[Sample]:
    opened = open_each(images, planner, channels, boxes, uses_labels)
    return [sample for _, samples in opened for sample in samples]


def _read_siblings(
    paths: Iterable[Path], planner: Planner, uses_labels: bool
) -> dict[Path, Dataset]:
    """Each folder's share of what their parent means, for folders that a shell glob might give."""
    families = defaultdict(list)
    for path in dict.fromkeys(paths):
        if path.name not in ("", "..") and os.path.isdir(path):  # noqa: PTH112 (never raises)
            families[path.parent].append(path)
    shares: dict[Path, Dataset] = {}
    for parent, folders in families.items():
        try:
            whole = _read_family(parent, folders, planner) if len(folders) > 1 else None
        except UnknownLayoutError as error:
            if uses_labels and isinstance(error, AmbiguousLayoutError):
                apart = " ".join(f"folders:{folder}" for folder in folders[:2])
                raise AmbiguousLayoutError(f"{error} To read each alone, write {apart}") from None
            continue
        if whole:
            members = defaultdict(list)
            for sample in whole.samples:
                members[parent / Path(sample.path).relative_to(parent).parts[0]].append(sample)
            bare = Dataset([], notes=whole.notes, labels_from=whole.labels_from)
            shares |= {folder: replace(bare, samples=each) for folder, each in members.items()}
    return shares


def _read_family(parent: Path, folders: list[Path], planner: Planner) -> Dataset | None:
    """Leaves out any folder that is a data set in its own right."""
    readers = _readers()
    specific = [pair for pair in readers if not getattr(pair[1], "fallback", False)]
    plain = [f for f in folders if not _readings(specific, [f, *_wrapped(f)])]
    if len(plain) < 2:
        return None
    if len(found := _readings(specific, [parent])) == 1:
        whole: Dataset = planner.component(found[0][0], Kind.DATASET).build().read(parent)
        return whole if all(Path(s.path).is_relative_to(parent) for s in whole.samples) else None
    able = (reader for _, reader in readers if hasattr(reader, "read_siblings"))
    return next((reader.read_siblings(plain) for reader in able), None)


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return path


def _read_as(name: str, reader: Any, location: str) -> Dataset:
    if not hasattr(reader, "read"):
        raise InputError(f"{name} makes its own images, so it takes no path.")
    path = _existing(Path(location).expanduser())
    if not reader.recognises(path):
        inside = [child for child in _wrapped(path) if reader.recognises(child)]
        path = inside[0] if len(inside) == 1 else path
    return reader.read(path)


def _recognise(path: Path) -> tuple[str, Path]:
    """The one reader for this path or a folder in it. Specific readers go before general ones."""
    readers = _readers()
    specific = [pair for pair in readers if not getattr(pair[1], "fallback", False)]
    general = [pair for pair in readers if pair not in specific]
    for candidates, places in ((specific, [path]), (specific, _wrapped(path)), (general, [path])):
        found = _readings(candidates, places)
        if len(found) == 1:
            return found[0]
        if found:
            choices = some_of([f"{name}:{place}" for name, place in found])
            raise AmbiguousLayoutError(f"{path} can be read in several ways. Write one: {choices}")
    layouts = "".join(f"\n  {entry.name:<12} {entry.summary}" for entry, _ in readers)
    raise UnknownLayoutError(f"The layout of {path} is not recognised. These are:{layouts}")


def _readings(
    readers: Sequence[tuple[registry.Entry, Any]], places: Sequence[Path]
) -> list[tuple[str, Path]]:
    return [(e.name, p) for p in places for e, reader in readers if _recognises(e, reader, p)]


def _recognises(entry: registry.Entry, reader: Any, path: Path) -> bool:
    try:
        return reader.recognises(path)
    except InputError:
        raise
    except Exception as error:
        log.warning("Skipped the data set reader %s: %r", entry.name, error)
        return False


def _wrapped(path: Path) -> Sequence[Path]:
    children = subfolders(path)
    return children if len(children) <= _MAX_WRAPPED else []


def _readers() -> list[tuple[registry.Entry, Any]]:
    """Each reader that works without settings. A broken one is reported and passed over."""
    readers = []
    for entry in registry.installed().of_kind(Kind.DATASET):
        try:
            reader = entry.load()
            required = any(p.default is REQUIRED for p in parameters(reader).values())
            if hasattr(reader, "recognises") and not required:
                readers.append((entry, reader()))
        except Exception as error:
            log.warning("Skipped the data set reader %s: %s", entry.name, error)
    return readers
