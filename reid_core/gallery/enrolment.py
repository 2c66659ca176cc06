"""Turn pictures, or embeddings made earlier, into a gallery's entries."""

import hashlib
import io
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reid_core.contracts import Floats
from reid_core.data.arrays import Channels
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.embeddings import as_dataset, digests_in, from_arrays
from reid_core.data.files import MARKET_NAME
from reid_core.data.pictures import Picture, open_header, thumbnail
from reid_core.data.trials import JUNK
from reid_core.engine.batch import Batch
from reid_core.engine.resources import Resources
from reid_core.errors import InputError, some_of
from reid_core.gallery.people import checked_name
from reid_core.models.model import Model
from reid_core.recipes.plan import Planner
from reid_core.sources.census import announce
from reid_core.sources.opening import Pictures, open_each, open_sources
from reid_core.sources.screening import screen

KEPT_SIZE = 192, 384
"""The width and height to which a larger crop is shrunk before it is kept for `refit`."""
_PLAIN_HEADER = {"jfif", "jfif_version", "jfif_unit", "jfif_density", "dpi"}
_COUNTER = re.compile(
    r"(?:img|image|dscn?|pxl|photo|picture|frame|crop|shot)[\W_]*\d[\d\W_]*", re.I
)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Entry:
    sample: Sample
    origin: int
    """Which of the arguments it came from."""
    stated: bool = True
    """False if its identity is only its file's name."""
    digest: bytes = b""
    vector: Floats | None = None
    """None if the gallery had the picture already."""
    thumbnail: bytes | None = None
    crop: bytes | None = None


def read(
    images: Pictures, channels: Channels | None, boxes: ArrayLike | None, uses_labels: bool
) -> list[Dataset]:
    datasets = [dataset for _, dataset in open_sources(images, Planner(), channels, uses_labels)]
    cut = zip(datasets, open_each(datasets, Planner(), boxes=boxes), strict=True)
    return [replace(dataset, samples=samples) for dataset, (_, samples) in cut]


def from_pictures(
    datasets: Sequence[Dataset],
    identity: str | None,
    model: Model,
    resources: Resources,
    skip_unreadable: bool,
    lacking: Callable[[Sequence[Entry]], Sequence[bool]],
) -> list[Entry]:
    """An entry for every usable picture. Only those that the gallery is `lacking` are embedded."""
    entries = [Entry(s, origin) for origin, data in enumerate(datasets) for s in data.samples]
    entries = _named(entries, identity)
    samples, fitted = [entry.sample for entry in entries], model.fitted
    with resources.extractor(samples, fitted.stages, fitted.pipeline.specs) as extractor:
        screening = screen(samples, skip_unreadable, digests=True)
        for note in screening.notes:
            log.warning("%s", note)
        rows = screening.usable(np.arange(len(samples)))
        for row in rows.tolist():
            entries[row].digest = screening.digests[row]
        usable = [entries[row] for row in rows.tolist()]

        def describe(batch: Batch) -> list[tuple[Floats, bytes, bytes]]:
            vectors = np.concatenate(fitted.embed_branches(batch), axis=1)
            described = zip(vectors, batch.pictures, batch.samples, strict=True)
            return [(vector, *_kept(picture, sample)) for vector, picture, sample in described]

        new = rows[np.array(lacking(usable), bool)]
        batches = extractor.map(describe, new, "Embedding") if len(new) else ()
        for row, made in zip(new, (made for batch in batches for made in batch), strict=True):
            entries[row].vector, entries[row].thumbnail, entries[row].crop = made
    return usable


def from_embeddings(
    arrays: Mapping[str, ArrayLike], identity: str | None, model: Model
) -> tuple[list[Dataset], list[Entry]]:
    """What was read, and the entries that it makes."""
    if str(arrays.get("model")) != model.id:
        raise InputError(
            "These embeddings come from another model than the gallery's, so their distances "
            "would mean nothing. Add the pictures, or embed them with the gallery's model."
        )
    features, samples = from_arrays(arrays)
    if features.shape[1] != model.width:
        raise InputError(f"The model gives {model.width:,} values, not {features.shape[1]:,}.")
    rows = zip(samples, digests_in(arrays), np.ascontiguousarray(features, np.float32), strict=True)
    entries = [
        Entry(sample, 0, digest=digest or digest_of(vector), vector=vector)
        for sample, digest, vector in rows
    ]
    announce(dataset := as_dataset(samples))
    return [dataset], _named(entries, identity)


def digest_of(vector: Floats) -> bytes:
    """What an embedding is known by if its picture's digest did not come with it."""
    return hashlib.sha256(vector.tobytes()).digest()


def _kept(picture: Picture, sample: Sample) -> tuple[bytes, bytes]:
    """A thumbnail, and the crop without loss. Neither has the rest of a frame, or metadata."""
    crop, content = picture.crop(), picture.content()
    if isinstance(content, bytes) and not sample.box:
        header = open_header(content)
        is_small = crop.width <= KEPT_SIZE[0] and crop.height <= KEPT_SIZE[1]
        segments = {name for name, _ in getattr(header, "applist", ())}
        if is_small and segments == {"APP0"} and header.info.keys() <= _PLAIN_HEADER:
            return thumbnail(crop), content  # A bare JPEG, which as a PNG would be far larger.
    small, file = crop.copy(), io.BytesIO()
    small.thumbnail(KEPT_SIZE)
    small.info.clear()
    # A photograph has few exact repeats, so not looking for any is quicker and packs it smaller.
    small.save(file, "PNG", compress_level=1, compress_type=zlib.Z_HUFFMAN_ONLY)
    return thumbnail(crop), file.getvalue()


def _named(entries: list[Entry], identity: str | None) -> list[Entry]:
    """Those that are to be enrolled. One that still has no identity is somebody new."""
    if {"query", "gallery"} <= {entry.sample.split for entry in entries}:
        log.warning("The data has splits, so only its gallery split is added.")
        entries = [entry for entry in entries if entry.sample.split == "gallery"]
    if identity is not None:
        identity = checked_name(identity)
        for entry in entries:
            entry.sample = replace(entry.sample, identity=identity)
        return entries
    _spread_along_tracks(entries)
    is_tracked = any(entry.sample.track for entry in entries)

    def is_sighting(sample: Sample) -> bool:
        is_placed = is_tracked if sample.box else sample.camera
        return bool(sample.track or sample.time is not None or is_placed)

    _name_after_files([e for e in entries if not (e.sample.identity or is_sighting(e.sample))])
    if junk := sum(entry.sample.identity == JUNK for entry in entries):
        log.warning("Images with the identity %s are junk, and are left out: %d.", JUNK, junk)
    return [entry for entry in entries if entry.sample.identity != JUNK]


def _spread_along_tracks(entries: Sequence[Entry]) -> None:
    """A track is one person, so a label on some of its crops holds for the rest."""
    labels = defaultdict(set)
    for entry in entries:
        if entry.sample.track and entry.sample.identity not in (None, JUNK):
            labels[entry.origin, entry.sample.track_key].add(entry.sample.identity)
    for entry in entries if labels else ():
        own = labels[entry.origin, entry.sample.track_key]
        if entry.sample.identity is None and len(own) == 1:
            entry.sample = replace(entry.sample, identity=next(iter(own)))


def _name_after_files(entries: Sequence[Entry]) -> None:
    if any(entry.sample.box or entry.sample.pixels for entry in entries):
        raise InputError("Nothing says who is in these crops. Name them with --identity.")
    stems = {Path(entry.sample.path).stem for entry in entries}
    numbers = {int(stem) for stem in stems if stem.isdecimal()}
    counts = len(numbers) > 1 and numbers - {0} == set(range(1, len(numbers - {0}) + 1))
    if counted := sorted(s for s in stems if _COUNTER.fullmatch(s) or (counts and s.isdecimal())):
        raise InputError(
            f"Nothing says who is in {some_of(counted, 3)}: those names only count pictures. Use "
            "--identity, a folder with a sub-folder for each person, or a manifest."
        )
    namesakes: dict[str, Path] = {}
    for entry in entries:
        path = Path(entry.sample.path)
        market = MARKET_NAME.fullmatch(path.name)
        if not market and namesakes.setdefault(path.stem, path).parent != path.parent:
            raise InputError(
                f"{namesakes[path.stem]} and {path} have no identity, and their file names would "
                "make them one person. Add a folder with a sub-folder for each, or use --identity."
            )
        entry.sample = replace(entry.sample, identity=market["identity"] if market else path.stem)
        entry.stated = False
    if entries:
        names = some_of([Path(entry.sample.path).name for entry in entries], 3)
        log.warning("Pictures with no identity take it from their file names: %s.", names)
