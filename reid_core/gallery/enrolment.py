"""Turn pictures, or embeddings made earlier, into a gallery's entries."""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reid_core.contracts import Floats
from reid_core.data.dataset import Sample
from reid_core.data.embeddings import from_arrays
from reid_core.data.files import MARKET_NAME
from reid_core.data.pictures import Picture, Reader, thumbnail
from reid_core.data.trials import JUNK
from reid_core.engine.batch import Batch
from reid_core.engine.resources import Resources
from reid_core.errors import InputError, some_of
from reid_core.gallery.gallery_file import Entry
from reid_core.models.model import Model
from reid_core.sources.screening import screen

log = logging.getLogger(__name__)


def from_pictures(
    samples: Sequence[Sample],
    identity: str | None,
    model: Model,
    resources: Resources,
    skip_unreadable: bool,
    is_enrolled: Callable[[Sequence[bytes]], Sequence[bool]],
) -> tuple[list[Entry], Floats]:
    """An entry for every usable picture. Those already enrolled are not embedded again."""
    samples = [sample for sample in _named(_enrolled_split(samples), identity) if sample]
    fitted = model.fitted
    with resources.extractor(samples, fitted.stages, fitted.pipeline.specs) as extractor:
        screening = screen(samples, skip_unreadable)
        for note in screening.notes:
            log.warning("%s", note)
        rows, reader = screening.usable(np.arange(len(samples))), Reader()
        if not len(rows):
            raise InputError("There is no usable image to add.")
        digests = [Picture(samples[row], reader=reader).digest() for row in rows]
        known = np.array(is_enrolled(digests))
        thumbnails: list[bytes | None] = []

        def describe(batch: Batch) -> tuple[Floats, list[bytes]]:
            vectors = np.concatenate(fitted.embed_branches(batch), axis=1)
            return vectors, [thumbnail(picture.crop()) for picture in batch.pictures]

        new = rows[~known]
        vectors = np.empty((len(new), model.width), np.float32)
        for embedded, small in extractor.map(describe, new, "Embedding") if len(new) else ():
            vectors[len(thumbnails) : len(thumbnails) + len(small)] = embedded
            thumbnails += small
    order = known.argsort(kind="stable")  # The new ones go first, beside their vectors.
    thumbnails += [None] * int(known.sum())
    pairs = zip(order, thumbnails, strict=True)
    return [_entry(samples[rows[n]], digests[n], jpeg) for n, jpeg in pairs], vectors


def from_embeddings(
    arrays: Mapping[str, ArrayLike], identity: str | None, model: Model
) -> tuple[list[Entry], Floats]:
    if str(arrays.get("model")) != model.id:
        raise InputError(
            "These embeddings come from another model than the gallery's, so their distances "
            "would mean nothing. Add the pictures, or embed them with the gallery's model."
        )
    features, samples = from_arrays(
        {"identity": [""] * len(np.asarray(arrays.get("features", ()))), **arrays}
    )
    if features.shape[1] != model.width:
        raise InputError(f"The model gives {model.width:,} values, not {features.shape[1]:,}.")
    named = _named(_enrolled_split(samples), identity)
    rows = [row for row, sample in enumerate(named) if sample]
    vectors = np.ascontiguousarray(
        features if len(rows) == len(features) else features[rows], np.float32
    )
    pairs = zip(filter(None, named), vectors, strict=True)
    return [
        _entry(sample, hashlib.sha256(vector.data).digest(), None) for sample, vector in pairs
    ], vectors


def _entry(sample: Sample, digest: bytes, small: bytes | None) -> Entry:
    def text(value: object) -> str:  # A file name need not be valid Unicode.
        return str(value).encode(errors="replace").decode()

    box = json.dumps(sample.box) if sample.box else None
    return Entry(digest, text(sample.identity), sample.camera, text(sample.path), box, small)


def _enrolled_split(samples: Sequence[Sample]) -> list[Sample | None]:
    if not {"query", "gallery"} <= {sample.split for sample in samples}:
        return list(samples)
    log.warning("The data has splits, so only its gallery split is added.")
    return [sample if sample.split == "gallery" else None for sample in samples]


def _named(samples: Sequence[Sample | None], identity: str | None) -> list[Sample | None]:
    """Each sample with the identity to enrol it under, or None if it is to be left out."""
    if identity is not None:
        if not identity.strip():
            raise InputError("The identity must not be empty.")
        return [sample and replace(sample, identity=identity) for sample in samples]
    unnamed = [sample for sample in samples if sample and sample.identity is None]
    if any(sample.box or sample.pixels for sample in unnamed):
        raise InputError("Nothing says who is in these crops. Name them with --identity.")
    if unnamed:
        names = some_of([Path(sample.path).name for sample in unnamed], 3)
        log.warning("Pictures with no identity take it from their file names: %s.", names)

    def name(sample: Sample) -> Sample:
        market = MARKET_NAME.fullmatch(Path(sample.path).name)
        return replace(sample, identity=market["identity"] if market else Path(sample.path).stem)

    named = [name(sample) if sample and sample.identity is None else sample for sample in samples]
    if junk := sum(sample.identity == JUNK for sample in named if sample):
        log.warning("Images with the identity %s are junk, and are left out: %d.", JUNK, junk)
    return [sample if sample and sample.identity != JUNK else None for sample in named]
