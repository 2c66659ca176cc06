"""Work out what a DATA or IMAGES argument means, and read it."""

import logging
import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from reid_core.components import registry
from reid_core.components.hooks import Kind
from reid_core.contracts import DatasetGenerator, DatasetReader
from reid_core.data.arrays import Channels, InMemory, from_boxes, from_picture
from reid_core.data.dataset import AmbiguousLayoutError, Dataset, Sample, UnknownLayoutError
from reid_core.data.files import is_picture, pictures_under, subfolders
from reid_core.errors import InputError
from reid_core.recipes.plan import Planner
from reid_core.sources.census import announce
from reid_core.sources.joining import joined
from reid_core.sources.recognising import place_for, read_siblings, recognise

Data = str | PathLike[str] | Dataset
Pictures = Data | InMemory | Iterable[Data | InMemory]

# A name has two characters at least, so a drive letter is never one.
_NAMED = re.compile(r"(?P<call>(?P<name>[\w-]{2,})\s*(?:\(.*?\))?)(?::(?P<path>.+))?", re.DOTALL)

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
        if issubclass(entry.load(), DatasetGenerator):
            if path.exists():
                log.warning("'%s' is generated data. For your own %s, write ./%s", data, data, data)
            return entry.name, planner.component(named["call"], Kind.DATASET).build().generate()
        if not path.exists():
            raise InputError(f"{path} does not exist. Give the data's path, or write {data}:PATH.")
    name, path = recognise(_existing(path))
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
    globbed = read_siblings(paths.values(), uses_labels)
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


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return path


def _read_as(name: str, reader: object, location: str) -> Dataset:
    if not isinstance(reader, DatasetReader):
        raise InputError(f"{name} makes its own images, so it takes no path.")
    return reader.read(place_for(reader, _existing(Path(location).expanduser())))
