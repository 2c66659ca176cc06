"""A stored gallery: enrol people once, search it often, and erase anyone."""

import json
import logging
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reid_core.contracts import Floats
from reid_core.data.arrays import Channels
from reid_core.data.embeddings import load_arrays
from reid_core.data.outputs import output_path
from reid_core.engine.resources import Resources
from reid_core.errors import InputError, require_extra, some_of, suggest
from reid_core.gallery import enrolment, index_file
from reid_core.gallery.gallery_file import Entry, GalleryFile
from reid_core.gallery.searching import Finder, embed_queries
from reid_core.models.model import Model, as_model
from reid_core.recipes.plan import Planner
from reid_core.reports import pages
from reid_core.results import Answer
from reid_core.sources.opening import Pictures, open_each, open_images
from reid_core.toolkit.progress import task

MAX_TOP = 10_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Added:
    added: int
    unchanged: int
    """How many were there already."""


class Gallery:
    """One file, which carries its own model. The first `add` creates it, and needs that model."""

    def __init__(
        self, path: str | PathLike[str], model: str | PathLike[str] | Model | None = None
    ) -> None:
        self.path = Path(path).expanduser()
        self._model = None if model is None else as_model(model)
        self._finder: Finder | None = None

    @property
    def model(self) -> Model:
        if self._model is None:
            missing = InputError(
                f"There is no gallery at {self.path}. `reid gallery add` makes one, given --model."
            )
            if not self.path.exists():
                raise missing
            with self._opened() as file:
                if file.is_new():
                    raise missing
                content = file.model()
            self._model = Model(content, f"The model in {self.path}")
        return self._model

    def search(
        self,
        images: Pictures,
        *,
        top: int = 10,
        false_match_rate: float = 0.05,
        boxes: ArrayLike | None = None,
        channels: Channels | None = None,
        report: str | PathLike[str] | None = None,
        skip_unreadable: bool = False,
        jobs: int | None = None,
        progress: bool = False,
    ) -> Sequence[Answer]:
        """One answer for each picture, box or track, in the order given.

        Args:
            images: What `Model.embed` takes, with its `boxes` and `channels`.
            top: How many of the nearest gallery images to list.
            false_match_rate: The share of strangers who may be wrongly named, from 0 to 1.
            report: An .html file to write, which shows each query beside its matches.
        """
        if not (1 <= top <= MAX_TOP and 0 < false_match_rate < 1):
            raise InputError(
                f"top must be from 1 to {MAX_TOP:,}, and the false match rate between 0 and 1: "
                "write 0.05 for 5%."
            )
        page = None if report is None else output_path(report, *pages.SUFFIXES)
        model, resources = self.model, Resources(jobs, progress)
        sources = open_each(images, Planner(), channels or model.channels, boxes)
        with resources.claimed():
            queries, vectors = embed_queries(sources, model, resources, skip_unreadable)
            with self._opened() as file:
                if file.is_new() or not file.last_id():
                    raise InputError(f"{self.path} is empty. Enrol people with `reid gallery add`.")
                if self._finder is None or self._finder.revision != file.fact("revision"):
                    self._finder = Finder(file, model, *self._indexed(file))
                answers = self._finder.answer(file, queries, vectors, top, false_match_rate)
                shown = answers[: pages.MAX_QUERIES] if page else ()
                thumbnails = {m.id: file.thumbnail(m.id) for a in shown for m in a.matches}
        if not model.calibration:
            log.warning("The model is not calibrated, so matches are ranked and nobody is named.")
        if page:
            pages.write_search(
                page, answers, [q.samples[0] for q in queries], thumbnails, false_match_rate
            )
        return answers

    def add(
        self,
        images: Pictures | Mapping[str, ArrayLike],
        *,
        identity: str | None = None,
        boxes: ArrayLike | None = None,
        channels: Channels | None = None,
        skip_unreadable: bool = False,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: bool = False,
    ) -> Added:
        """Enrol all of these or, if anything fails, none. A picture already there stays as it is.

        `images` is what `Model.embed` takes, or what `embed` gave with this gallery's model.
        `identity` names them all, in place of the data's own labels.
        """
        model, resources = self.model, Resources(jobs, progress, cluster=cluster)
        output_path(self.path)
        if isinstance(images, str | PathLike) and Path(images).suffix.lower() == ".npz":
            images = load_arrays(Path(images))
        if isinstance(images, Mapping):
            entries, vectors = enrolment.from_embeddings(images, identity, model)
        else:
            self._is_enrolled([])  # The wrong model is refused before any long work.
            samples = open_images(images, Planner(), channels or model.channels, boxes)
            entries, vectors = enrolment.from_pictures(
                samples, identity, model, resources, skip_unreadable, self._is_enrolled
            )
        with resources.claimed():
            with task("Storing"), self._opened(write=True, create=True) as file:
                if file.is_new():
                    file.create(model.content, model.id)
                added = self._insert(file, entries, vectors)
                total, unindexed = file.count(), file.count(self._indexed(file)[1])
            if (
                total >= index_file.WORTHWHILE
                and 20 * unindexed > total
                and index_file.is_available()
            ):
                with task("Indexing"):
                    self.index()
        return Added(added, len(entries) - added)

    def list(self) -> dict[str, int]:
        """How many images each identity has."""
        with self._opened() as file:
            return {} if file.is_new() else file.people()

    def remove(self, identity: str) -> int:
        """Erase a person's rows and thumbnails from the file's bytes, and return how many.

        The index goes too, since it holds their embeddings. If the bytes cannot be cleared, this
        raises OSError, and calling it again finishes the job.
        """
        model = self.model
        with closing(GalleryFile(self.path)) as file:
            with file.transaction(write=True):
                removed = file.delete(identity)
                if not (removed or file.fact("unerased")):
                    advice = suggest(identity, file.people())
                    raise InputError(f"{self.path} has nobody named '{identity}'. {advice}")
                had_index = bool(file.fact("index"))
                for name, value in (("unerased", True), ("index", None), ("strangers", None)):
                    file.note(name, value)
                self._note_change(file, file.embeddings(model.width)[1], file.identities())
            try:
                for index in index_file.files(self.path):
                    index.unlink()
                file.rewrite()
                with file.transaction(write=True):
                    file.note("unerased", False)
            except OSError as error:
                raise OSError(
                    f"'{identity}' can no longer be found, but their data could not be erased from "
                    f"the disk ({error}) Run the same command again."
                ) from None
        if had_index:
            log.warning(
                "The index held their embeddings, so it is gone. `reid gallery index` rebuilds it."
            )
        return removed

    def index(self) -> Path:
        """Build a FAISS index beside the file, which makes a very large gallery quick to search."""
        require_extra("faiss", "faiss", "An index")
        model, token = self.model, secrets.token_hex(8)
        with self._opened() as file:
            ids, vectors = file.embeddings(model.width)
        if not len(ids):
            raise InputError(f"{self.path} is empty, so there is nothing to index.")
        path = index_file.location(self.path, token)
        strangers = model.calibration.embeddings if model.calibration else None
        index_file.build(path, ids, vectors, strangers)
        with self._opened(write=True) as file:
            if file.count() - file.count(int(ids[-1])) != len(ids):
                path.unlink(missing_ok=True)
                raise OSError("Somebody was removed while the index was built. Build it again.")
            file.note("index", json.dumps([token, int(ids[-1])]))
            file.note("revision", token)
        for old in set(index_file.files(self.path)) - {path}:
            old.unlink(missing_ok=True)
        return path

    @contextmanager
    def _opened(self, write: bool = False, create: bool = False) -> Iterator[GalleryFile]:
        """The file, inside one transaction."""
        with closing(GalleryFile(self.path, create)) as file, file.transaction(write):
            if self._model and not file.is_new() and file.fact("model") != self._model.id:
                raise InputError(
                    f"{self.path} was made with another model, and embeddings from two models "
                    "cannot be compared. Leave out --model to use its own, or start a new gallery."
                )
            yield file

    def _indexed(self, file: GalleryFile) -> tuple[Path | None, int]:
        """The index's file, if there is one, and the last id that it holds."""
        token, last = json.loads(file.fact("index") or "[null, 0]")
        path = token and index_file.location(self.path, token)
        return (path, last) if path and path.is_file() else (None, 0)

    def _is_enrolled(self, digests: Sequence[bytes]) -> Sequence[bool]:
        if not self.path.exists():
            return [False] * len(digests)
        with self._opened() as file:
            empty = file.is_new()
            return [not empty and file.identity_of(digest) is not None for digest in digests]

    def _insert(self, file: GalleryFile, entries: Sequence[Entry], vectors: Floats) -> int:
        new, disputed = [], []
        for row, entry in enumerate(entries):
            if (enrolled := file.identity_of(entry.digest)) is None:
                if row >= len(vectors):
                    raise OSError("Somebody was removed during this add. Run it again.")
                file.insert(entry, vectors[row])
                new.append(row)
            elif enrolled != entry.identity:
                disputed.append(f"{entry.path} (as {enrolled})")
        if disputed:
            log.warning(
                "Already enrolled under another identity, which stays: %s.", some_of(disputed)
            )
        if new:
            chosen = vectors if len(new) == len(vectors) else vectors[new]
            self._note_change(file, chosen, [entries[row].identity for row in new])
        return len(new)

    def _note_change(self, file: GalleryFile, vectors: Floats, identities: Sequence[str]) -> None:
        """Keep each known stranger's nearest distance current, to spare every search the work."""
        file.note("revision", secrets.token_hex(8))
        if self.model.calibration:
            nearest = self.model.calibration.nearest_other(vectors, identities)
            if before := file.fact("strangers"):
                nearest = np.minimum(nearest, np.frombuffer(before, "<f4"))
            file.note("strangers", nearest.astype("<f4").tobytes())


def search(
    gallery: str | PathLike[str] | Gallery, images: Pictures, **options: Any
) -> Sequence[Answer]:
    """`Gallery.search`, for a gallery that is used once."""
    return (gallery if isinstance(gallery, Gallery) else Gallery(gallery)).search(images, **options)
