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
from reid_core.components.settings import REQUIRED, parameters
from reid_core.data.arrays import Channels, InMemory, from_boxes, from_picture
from reid_core.data.dataset import Dataset, Sample, UnknownLayoutError
from reid_core.data.files import is_picture, pictures_under, subfolders
from reid_core.errors import InputError, some_of
from reid_core.recipes.plan import Planner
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


def open_loosely(data: Data, planner: Planner) -> Dataset:
    """Like `open_data`, but a picture or a folder of pictures needs no labels."""
    path = None if isinstance(data, Dataset) else Path(data).expanduser()
    if path and is_picture(path.name) and path.is_file():
        return Dataset([Sample(str(path))])
    try:
        dataset = open_data(data, planner)[1]
    except UnknownLayoutError as error:
        if not (path and path.is_dir()):
            raise
        notes = [f"No labels were read. {error}"] if subfolders(path) else []
        dataset = Dataset([Sample(file) for file in pictures_under(path)], notes=notes)
    if not dataset.samples:
        raise InputError(f"There are no pictures in {path or 'the data'}.")
    return dataset


def open_together(data: Data | Iterable[Data], planner: Planner) -> Dataset:
    """Several DATA arguments as one, in order. Each recording keeps its tracks to itself."""
    sources = [data] if isinstance(data, str | PathLike | Dataset) else list(data)
    opened = [(_name_of(source), open_loosely(source, planner)) for source in sources]
    if not opened:
        raise InputError("There is no data to read. Give a manifest, a folder or a video.")
    return opened[0][1] if len(opened) == 1 else joined(opened)


def open_each(
    images: Pictures,
    planner: Planner,
    channels: Channels | None = None,
    boxes: ArrayLike | None = None,
) -> list[tuple[str, Sequence[Sample]]]:
    """The name and the samples of each file, folder, data set or array, in the order given."""
    if isinstance(images, np.ndarray):  # One picture, or else a stack of pictures or of names.
        grey_stack = images.ndim == 3 and images.shape[2] > 4
        alone = images.ndim in (2, 3) and not grey_stack
    else:
        alone = isinstance(images, str | PathLike | Dataset | Image)
    opened: list[tuple[str, Sequence[Sample]]] = []
    for number, source in enumerate([images] if alone else images):  # type: ignore[arg-type]
        if isinstance(source, np.ndarray | Image):
            name = f"image {number}"
            opened.append((name, [from_picture(source, name, channels)]))
        elif isinstance(source, str | PathLike | Dataset):
            dataset = open_loosely(source, planner)
            for note in dataset.notes:
                log.warning("%s", note)
            opened.append((_name_of(source), dataset.samples))
        else:
            raise InputError(f"Expected a path, an array or a Pillow image, not {type(source)}.")
    if boxes is None:
        return opened
    match opened:
        case [(name, [frame])]:
            return [(name, from_boxes(frame, boxes))]
    raise InputError("Boxes go with a single frame.")


def open_images(
    images: Pictures,
    planner: Planner,
    channels: Channels | None = None,
    boxes: ArrayLike | None = None,
) -> list[Sample]:
    opened = open_each(images, planner, channels, boxes)
    return [sample for _, samples in opened for sample in samples]


def _name_of(data: Data) -> str:
    return "data" if isinstance(data, Dataset) else str(data)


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
        found = [(e.name, p) for p in places for e, r in candidates if _recognises(e, r, p)]
        if len(found) == 1:
            return found[0]
        if found:
            choices = some_of([f"{name}:{place}" for name, place in found])
            raise UnknownLayoutError(f"{path} can be read in several ways. Write one of: {choices}")
    layouts = "".join(f"\n  {entry.name:<12} {entry.summary}" for entry, _ in readers)
    raise UnknownLayoutError(f"The layout of {path} is not recognised. These are:{layouts}")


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
