"""Learn a new model from a gallery's own people, and embed its pictures again."""

import json
import logging
import threading
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from reid_core.data.dataset import Box, Dataset, Sample
from reid_core.data.pictures import Picture, UnreadableError
from reid_core.data.times import from_seconds
from reid_core.engine.resources import Resources
from reid_core.errors import ConflictError, InputError, some_of
from reid_core.gallery import index_file, summaries, vectors
from reid_core.gallery.gallery_file import LABELLED, GalleryFile
from reid_core.gallery.store import Store
from reid_core.models.fitting import fit
from reid_core.models.model import Model
from reid_core.recipes.recipe import Recipe
from reid_core.toolkit.progress import task

_CHANGED = "The gallery was erased from, or refitted, during this refit. Run it again."

log = logging.getLogger(__name__)


def refit(
    store: Store,
    recipe: str | PathLike[str] | Recipe | None,
    calibrate: bool,
    seed: int,
    resources: Resources,
) -> Model:
    """The long work holds no lock. One transaction at the end changes everything."""
    with store.writing() as file:  # A gallery that cannot be written is refused now.
        old, epoch = store.model_in(file), file.fact("epoch")
    with closing(_Crops(store)) as crops:
        known = crops.samples(after=0)
        if not known:
            raise InputError(f"{store.path} is empty, so there is nothing to learn from.")
        samples, learned = list(known.values()), max(known)
        model = fit(
            Dataset(samples, labels_from="the gallery's people"),
            recipe=recipe or Recipe(**old.fitted.pipeline.recipe),
            calibrate=calibrate,
            seed=seed,
            jobs=resources.jobs,
            cache=False,  # Erasure could not reach it.
            progress=resources.progress,
        )
        if calibrate and old.calibration and not model.calibration:
            raise InputError(
                f"{store.path} has too few people to calibrate a model, so searches would name "
                "nobody. It keeps its model. Add more people first, or use --no-calibrate."
            )
        embedded = model.embed_rows(samples, np.arange(len(samples)), resources)
        with store.writing() as file:
            if file.fact("epoch") != epoch:
                raise ConflictError(_CHANGED)
            if late := crops.samples(after=learned):
                more = model.embed_rows(list(late.values()), np.arange(len(late)), resources)
                embedded = np.concatenate([embedded, more])
            with resources.claimed(), task("Storing"):
                file.advance()
                rows = zip(map(vectors.to_blob, embedded), [*known, *late], strict=True)
                file.run_each("UPDATE embeddings SET vector = ? WHERE id = ?", rows)
                summaries.average(file, file.column("SELECT id FROM means"))
                file.store_model(model.content, model.id)
                file.note("learned", learned)
                file.renew("epoch")
                index_file.discard(file)
    return model


class _Crops:
    """The gallery's pictures, each read in a moment of its own, so that nobody has to wait."""

    def __init__(self, store: Store) -> None:
        self._file, self._lock = GalleryFile(store.path), threading.Lock()

    def close(self) -> None:
        self._file.close()

    def samples(self, after: int) -> dict[int, Sample]:
        """By id. A track that nobody has labelled, linked or corrected has no identity."""
        with self._lock, self._file.transaction():
            clock = self._file.fact("clock")
            rows = self._file.run(
                f"""SELECT images.id, iif(given OR linked OR bond, people.name, NULL), camera,
                iif(tracks.name IS NULL, NULL, track), time, frame, recording, path, box, digest,
                images.id IN (SELECT id FROM crops), images.id IN (SELECT id FROM thumbnails)
                {LABELLED} WHERE images.id > ? ORDER BY images.id""",
                after,
            ).fetchall()
        samples, coarse, missing = {}, list[str](), list[str]()
        for image, name, camera, track, time, frame, recording, *source in rows:
            path, box, digest, has_crop, has_thumbnail = source
            sample = Sample(
                f"{path} (image {image})",
                name,
                camera,
                track=track and str(track),
                time=None if time is None else from_seconds(time, clock),
                frame=frame,
                recording=recording,
            )
            if has_crop:
                sample = replace(sample, pixels=partial(self._read, "content FROM crops", image))
            elif _is_intact(original := replace(sample, path=path, box=_box(box)), digest):
                sample = original
            else:
                (coarse if has_thumbnail else missing).append(path)
                sample = replace(sample, pixels=partial(self._read, "jpeg FROM thumbnails", image))
            samples[image] = sample
        if missing:
            raise InputError(
                f"These came as embeddings, and their pictures are gone: {some_of(missing, 3)}. "
                "Add the pictures, or remove those people, and refit then."
            )
        if coarse:
            log.warning(
                "Only thumbnails are left of %s, which match less well. Add the pictures again, "
                "and refit again.",
                some_of(coarse, 3),
            )
        return samples

    def _read(self, source: str, image: int) -> bytes:
        with self._lock, self._file.transaction():
            content = self._file.one(f"SELECT {source} WHERE id = ?", image)
        if content is None:
            raise ConflictError(_CHANGED)
        return content


def _box(stored: str | None) -> Box | None:
    return tuple(json.loads(stored)) if stored else None


def _is_intact(sample: Sample, digest: bytes) -> bool:
    with suppress(UnreadableError, OSError):
        return Path(sample.path).is_file() and Picture(sample).digest() == digest
    return False
