"""Find the reader for a path, or for the folders of a shell glob."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reid_core.components import registry
from reid_core.components.capabilities import ReaderOffers
from reid_core.components.hooks import Kind
from reid_core.components.settings import REQUIRED, parameters
from reid_core.contracts import DatasetReader
from reid_core.data.dataset import AmbiguousLayoutError, Dataset, UnknownLayoutError
from reid_core.data.files import subfolders
from reid_core.errors import InputError, some_of

# A folder with more sub-folders than this holds people, not a benchmark one level down.
_MAX_WRAPPED = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Candidate:
    entry: registry.Entry
    reader: DatasetReader
    offers: ReaderOffers

    def recognises(self, path: Path) -> bool:
        try:
            return self.reader.recognises(path)
        except InputError:
            raise
        except Exception as error:
            log.warning("Skipped the data set reader %s: %r", self.entry.name, error)
            return False


def recognise(path: Path) -> tuple[str, Path]:
    """The one reader for this path or a folder in it. Specific readers go before general ones."""
    readers = _candidates()
    specific = [reader for reader in readers if not reader.offers.fallback]
    general = [reader for reader in readers if reader.offers.fallback]
    for candidates, places in ((specific, [path]), (specific, _wrapped(path)), (general, [path])):
        found = [(c.entry.name, p) for p in places for c in candidates if c.recognises(p)]
        if len(found) == 1:
            return found[0]
        if found:
            choices = some_of([f"{name}:{place}" for name, place in found])
            raise AmbiguousLayoutError(f"{path} can be read in several ways. Write one: {choices}")
    layouts = "".join(f"\n  {each.entry.name:<12} {each.entry.summary}" for each in readers)
    raise UnknownLayoutError(f"The layout of {path} is not recognised. These are:{layouts}")


def place_for(reader: DatasetReader, path: Path) -> Path:
    """The path itself, unless the reader's data is one level down."""
    if reader.recognises(path):
        return path
    inside = [child for child in _wrapped(path) if reader.recognises(child)]
    return inside[0] if len(inside) == 1 else path


def read_siblings(paths: Iterable[Path], uses_labels: bool) -> dict[Path, Dataset]:
    """Each folder's share of what their parent means, for folders that a shell glob might give."""
    families = defaultdict(list)
    for path in dict.fromkeys(paths):
        if path.name not in ("", "..") and os.path.isdir(path):  # noqa: PTH112 (never raises)
            families[path.parent].append(path)
    shares: dict[Path, Dataset] = {}
    for parent, folders in families.items():
        try:
            whole = _read_family(parent, folders) if len(folders) > 1 else None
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


def _read_family(parent: Path, folders: list[Path]) -> Dataset | None:
    """Leaves out any folder that is a data set in its own right."""
    readers = _candidates()
    specific = [reader for reader in readers if not reader.offers.fallback]

    def stands_alone(folder: Path) -> bool:
        return any(c.recognises(place) for place in (folder, *_wrapped(folder)) for c in specific)

    if len(plain := [folder for folder in folders if not stands_alone(folder)]) < 2:
        return None
    if len(found := [each.reader for each in specific if each.recognises(parent)]) == 1:
        whole = found[0].read(parent)
        return whole if all(Path(s.path).is_relative_to(parent) for s in whole.samples) else None
    return next((read(plain) for each in readers if (read := each.offers.read_siblings)), None)


def _wrapped(path: Path) -> Sequence[Path]:
    children = subfolders(path)
    return children if len(children) <= _MAX_WRAPPED else []


def _candidates() -> list[_Candidate]:
    """Each reader that works without settings. A broken one is reported and passed over."""
    candidates = []
    for entry in registry.installed().of_kind(Kind.DATASET):
        try:
            kind = entry.load()
            required = any(p.default is REQUIRED for p in parameters(kind).values())
            if issubclass(kind, DatasetReader) and not required:
                reader = kind()
                candidates.append(_Candidate(entry, reader, ReaderOffers.of(reader)))
        except Exception as error:
            log.warning("Skipped the data set reader %s: %s", entry.name, error)
    return candidates
