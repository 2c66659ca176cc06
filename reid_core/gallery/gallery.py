"""A stored gallery: enrol people and sightings, search them, correct them, and erase anyone."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from reid_core.components.hooks import Kind
from reid_core.data.arrays import Channels
from reid_core.data.embeddings import arrays_in
from reid_core.data.outputs import output_path
from reid_core.data.times import Time
from reid_core.engine.resources import Resources
from reid_core.errors import InputError, require_extra
from reid_core.gallery import (
    adding,
    corrections,
    edits,
    enrolment,
    erasure,
    index_file,
    linking,
    people,
    periods,
    searching,
)
from reid_core.gallery.gallery_file import AMONG, listed
from reid_core.gallery.records import Added, Correction, Overview, People, Person, Question, Track
from reid_core.gallery.store import Store
from reid_core.linking.outcome import Linking
from reid_core.models.model import Model, as_model
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe
from reid_core.reports import pages
from reid_core.results import Answer
from reid_core.sources.census import Census
from reid_core.sources.opening import Pictures, open_each
from reid_core.toolkit.progress import task

MAX_TOP = 10_000

log = logging.getLogger(__name__)


class Gallery:
    """One file, which carries its own model. The first `add` creates it, and needs that model.

    Any number of threads and processes may use it at once, and each change is all or nothing. A
    change that is given the `revision` at which its maker looked raises `ConflictError` if the
    people concerned have changed since.
    """

    def __init__(
        self, path: str | PathLike[str], model: str | PathLike[str] | Model | None = None
    ) -> None:
        self.path = Path(path).expanduser()
        self._given = None if model is None else as_model(model)
        self._store = Store(self.path, self._given)
        self._searcher = searching.Searcher(self._store)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._given)

    @property
    def model(self) -> Model:
        """As it is now. `refit` and `remove` change it."""
        return self._store.model()

    @property
    def revision(self) -> int:
        """It grows with every change. Read it before whatever you are going to show."""
        with self._store.reading() as file:
            return file.revision

    def search(
        self,
        images: Pictures,
        *,
        top: int = 10,
        false_match_rate: float = 0.05,
        camera: str | None = None,
        since: Time | str | None = None,
        until: Time | str | None = None,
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
            camera: Look only at the gallery's images from this camera.
            since: Look only at images from this time on, and `until` that one, both included.
            report: An .html file to write, which shows each query beside its matches.
        """
        if not (1 <= top <= MAX_TOP and 0 < false_match_rate < 1):
            raise InputError(
                f"top must be from 1 to {MAX_TOP:,}, and the false match rate between 0 and 1: "
                "write 0.05 for 5%."
            )
        page = None if report is None else pages.REPORT.check(report)
        model, resources = self._store.last_model(), Resources(jobs, progress)
        sources = open_each(images, Planner(), channels or model.channels, boxes)
        with resources.claimed():
            while True:  # Again, if a refit has replaced the model meanwhile.
                queries, embedded = searching.embed_queries(
                    sources, model, resources, skip_unreadable
                )
                with self._store.reading() as file:
                    used, model = model, self._store.model_in(file)
                    if used.id == model.id:
                        among = periods.images_of(file, camera, since, until)
                        answers = self._searcher.answer(
                            file, queries, embedded, top, false_match_rate, among
                        )
                        break
        self._searcher.save()
        for reason in dict.fromkeys(answer.reason for answer in answers if answer.reason):
            log.warning("Nobody is named where %s.", reason)
        if page:
            shown = answers[: pages.MAX_QUERIES]
            thumbnails = self.pictures(match.id for answer in shown for match in answer.matches)
            firsts = [query.samples[0] for query in queries]
            pages.write_search(page, answers, firsts, thumbnails, false_match_rate)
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
        `identity` names them all, in place of the data's own labels. A track with no identity is a
        new person, until it is linked.
        """
        model, resources = self.model, Resources(jobs, progress, cluster=cluster)
        output_path(self.path)
        if (arrays := arrays_in(images)) is None:
            datasets = enrolment.read(images, channels or model.channels, boxes, identity is None)
        while True:  # Again, if a refit has replaced the model meanwhile.
            if arrays is None:
                entries = enrolment.from_pictures(
                    datasets, identity, model, resources, skip_unreadable, self._lacking
                )
            else:
                datasets, entries = enrolment.from_embeddings(arrays, identity, model)
            if not entries:  # Before the file is made.
                raise InputError("There is no usable image to add.")
            with resources.claimed(), task("Storing"), self._store.writing(create=True) as file:
                used, model = model, self._store.model_in(file)
                if used.id == model.id:
                    added, unchanged = adding.insert(file, entries)
                    break
        del entries  # The index needs their memory.
        self._index_if_due(resources)
        return Added(added, unchanged, Census.of(*datasets))

    def list(self) -> dict[str, int]:
        """How many images each identity has."""
        if self.path.exists() and not self._store.exists():
            return {}
        with self._store.reading() as file:
            return dict(file.run("SELECT name, images FROM people ORDER BY name"))

    def overview(self) -> Overview:
        with self._store.reading() as file:
            return people.overview(file)

    def people(self, offset: int = 0, limit: int = 100, *, containing: str = "") -> People:
        """A page of people, the most seen first. `containing` keeps the names with this text."""
        with self._store.reading() as file:
            return people.page(file, offset, limit, containing)

    def person(self, identity: str) -> Person:
        with self._store.reading() as file:
            return people.describe(file, people.find(file, identity))

    def show(self, identity: str) -> Sequence[Track]:
        """Where and when somebody was seen, in time order."""
        with self._store.reading() as file:
            own = people.tracks_of(file, [people.find(file, identity)])
            return people.describe_tracks(file, own)

    def tracks(self, ids: Iterable[int] = (), *, images: Iterable[int] = ()) -> Sequence[Track]:
        """Those that exist of these tracks, and of these images' tracks, in time order."""
        with self._store.reading() as file:
            holders = file.column(f"SELECT track FROM images WHERE id {AMONG}", listed(images))
            return people.describe_tracks(file, [*ids, *holders])

    def pictures(self, images: Iterable[int]) -> dict[int, bytes | None]:
        """A small JPEG for each image's id, or None if the gallery has none."""
        found: dict[int, bytes | None] = dict.fromkeys(images)
        with self._store.reading() as file:
            query = f"SELECT id, jpeg FROM thumbnails WHERE id {AMONG}"
            return found | dict(file.run(query, listed(found)))

    def link(
        self, *, linker: str | None = None, jobs: int | None = None, progress: bool = False
    ) -> Linking:
        """Join each new track to a known person, or make new people. Corrections are obeyed."""
        spec = Planner().component(linker or Recipe.linker, Kind.LINKER)
        with Resources(jobs, progress).claimed(), self._store.writing() as file:
            return linking.link(file, self._store.model_in(file), spec)

    def questions(self, limit: int = 20) -> Sequence[Question]:
        """What linking was unsure of, the most useful first. Reply with `answer`."""
        with self._store.reading() as file:
            return linking.questions(file, limit)

    def rename(self, old: str, new: str, *, revision: int | None = None) -> Correction:
        with self._editing(revision) as edit:
            return corrections.rename(edit, old, new)

    def merge(
        self, *identities: str, overrule: bool = False, revision: int | None = None
    ) -> Correction:
        """These are one person. The first name that somebody gave lasts, or else the first.

        If some were said to differ, this raises `ContradictionError`, unless it is to `overrule`.
        """
        with self._editing(revision, overrule) as edit:
            return corrections.merge(edit, identities)

    def split(self, identity: str, *tracks: int | str, revision: int | None = None) -> Correction:
        """These tracks are one other person. Each is an id, or "TRACK", "CAMERA/TRACK" or "@ID"."""
        with self._editing(revision) as edit:
            return corrections.split(edit, identity, tracks)

    def move(
        self, tracks: Sequence[int], to: str, *, overrule: bool = False, revision: int | None = None
    ) -> Correction:
        """These tracks are that person, and not whom they were taken for."""
        with self._editing(revision, overrule) as edit:
            return corrections.move(edit, tracks, to)

    def answer(
        self,
        first: int,
        second: int,
        same: bool | None,
        *,
        overrule: bool = False,
        revision: int | None = None,
    ) -> Correction:
        """Say whether two tracks are one person. None is "can't tell". It is not asked again."""
        with self._editing(revision, overrule) as edit:
            return corrections.answer(edit, first, second, same)

    def undo(self, *, revision: int | None = None) -> Correction:
        """Take back the last correction or link, and return it."""
        with self._store.writing() as file:
            return edits.undo(file, revision)

    def remove(
        self,
        identity: str | Iterable[str] | None = None,
        *,
        tracks: Iterable[int] = (),
        older_than: timedelta | str | None = None,
        revision: int | None = None,
    ) -> int:
        """Erase people or tracks from the file's bytes, and return how many images went.

        With `older_than`, such as "30d", only older images go: theirs, or everybody's if none are
        named. The index and the undo log go too. If the bytes cannot be cleared, this raises
        OSError, and calling it again finishes the job.
        """
        names, chosen = [identity] if isinstance(identity, str) else [*(identity or ())], [*tracks]
        if not (names or chosen or (older_than is not None and identity is None)):
            raise InputError("Say what to erase: a person, or what is --older-than an age.")
        return erasure.erase(self._store, names, chosen, older_than, revision)

    def refit(
        self,
        *,
        recipe: str | PathLike[str] | Recipe | None = None,
        calibrate: bool = True,
        seed: int = 0,
        jobs: int | None = None,
        progress: bool = False,
    ) -> Model:
        """Fit the model's recipe, or another, on the gallery's people, and embed them again."""
        from reid_core.gallery import refitting  # A search need not load what fitting takes.

        resources = Resources(jobs, progress)
        model = refitting.refit(self._store, recipe, calibrate, seed, resources)
        self._index_if_due(resources)
        return model

    def index(self) -> Path:
        """Build a FAISS index beside the file, which makes a very large gallery quick to search."""
        require_extra("faiss", "faiss", "An index")
        return index_file.build(self._store)

    @contextmanager
    def _editing(self, seen: int | None, overrule: bool = False) -> Iterator[edits.Edit]:
        with self._store.writing() as file:
            yield edits.Edit(file, seen, overrule)

    def _lacking(self, entries: Sequence[enrolment.Entry]) -> Sequence[bool]:
        if not self._store.exists():
            return [True] * len(entries)
        with self._store.reading() as file:
            return adding.lacking(file, entries)

    def _index_if_due(self, resources: Resources) -> None:
        with self._store.reading() as file:
            is_due = index_file.is_due(file)
        if is_due:
            try:
                with resources.claimed(), task("Indexing"):
                    self.index()
            except OSError as error:  # The change itself is done, and searches stay right.
                log.warning("There is no new index, so searches are slower: %s", error)


def search(
    gallery: str | PathLike[str] | Gallery, images: Pictures, **options: Any
) -> Sequence[Answer]:
    """`Gallery.search`, for a gallery that is used once."""
    return (gallery if isinstance(gallery, Gallery) else Gallery(gallery)).search(images, **options)
