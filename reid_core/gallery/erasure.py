"""Erase images from the file's bytes, with all that was derived from them."""

import json
import logging
from collections.abc import Sequence
from datetime import timedelta

from reid_core.gallery import index_file, periods, summaries, thresholds, vectors
from reid_core.gallery.edits import Edit
from reid_core.gallery.gallery_file import AMONG, LABELLED, GalleryFile, listed
from reid_core.gallery.people import id_of
from reid_core.gallery.store import Store
from reid_core.gallery.tracks import names_ever
from reid_core.models.model import Model

log = logging.getLogger(__name__)


def erase(
    store: Store,
    names: Sequence[str],
    tracks: Sequence[int],
    older_than: timedelta | str | None,
    seen: int | None,
) -> int:
    """Return how many images went. Any call also finishes an erasure that was interrupted."""
    cutoff = None if older_than is None else periods.cutoff(older_than)
    with store.writing() as file:
        unfinished = file.fact("unerased")
        images = _chosen(file, names, tracks, cutoff, seen)
        model = unexpired = store.model_in(file)
        if cutoff is not None and not (names or tracks):
            unexpired = thresholds.forget(model, before=cutoff)
        if images or unexpired is not model:
            _delete(file, images, model, unexpired)
        elif not unfinished:
            file.run("ROLLBACK")
            return 0
        epoch = file.fact("epoch")
    try:
        store.rewrite()  # Deleting overwrites a row, but not the copies left by earlier moves.
        with store.writing() as file:
            if file.fact("epoch") == epoch:
                file.note("unerased", False)
    except OSError as error:
        raise OSError(
            "Those images can no longer be found, but they could not be erased from the disk "
            f"({error}) Run the same command again."
        ) from None
    return len(images)


def _chosen(
    file: GalleryFile,
    names: Sequence[str],
    tracks: Sequence[int],
    cutoff: float | None,
    seen: int | None,
) -> list[int]:
    # When an unfinished erasure is repeated, those whom it names have gone already.
    edit, repeats = Edit(file, seen), file.fact("unerased")
    conditions, values = list[str](), list[object]()
    if names or tracks:
        present = [edit.person(name) for name in names if not repeats or id_of(file, name)]
        if not repeats:
            edit.owners(tracks)
        conditions.append(f"(person {AMONG} OR track {AMONG})")
        values += listed(present), listed(tracks)
    if cutoff is not None:
        conditions.append("taken_by < ?")
        values.append(cutoff)
        undated = "SELECT count(*) FROM images WHERE time IS NULL OR time < ?"
        if count := file.one(undated, periods.UNIX_TIMES):
            log.info("Images with no date are as old as their add: %s.", f"{count:,}")
    return file.column(f"SELECT images.id {LABELLED} WHERE {' AND '.join(conditions)}", *values)


def _delete(file: GalleryFile, images: list[int], model: Model, unexpired: Model) -> None:
    chosen = listed(images)
    rows = file.run(f"SELECT DISTINCT track, person {LABELLED} WHERE images.id {AMONG}", chosen)
    owners = dict(rows.fetchall())
    names = {person: names_ever(file, [person]) for person in set(owners.values())}
    embedded = vectors.of_images(file, images, model.width)[1]
    for table in ("embeddings", "thumbnails", "crops", "images"):
        file.run(f"DELETE FROM {table} WHERE id {AMONG}", chosen)
    summaries.refresh(file, owners)
    for person in file.column(f"SELECT id FROM people WHERE id {AMONG}", listed(names)):
        del names[person]
    gone = [name for own in names.values() for name in own]
    _forget_names(file, gone)
    if (forgetful := thresholds.forget(unexpired, gone, embedded)) is not model:
        file.store_model(forgetful.content, forgetful.id)
        if not forgetful.calibration:
            log.warning(
                "The model has too few known strangers left, so searches will name nobody. "
                "`reid gallery refit` finds new ones."
            )
    if images and min(images) <= (file.fact("learned") or 0):
        log.warning(
            "The model learned from some of these images. `reid gallery refit` replaces it."
        )
    file.run("DELETE FROM corrections")
    file.note("survey", None)
    file.note("unerased", True)
    file.renew("epoch")
    # Before the commit, so that no kill leaves an index of somebody who has gone.
    if index_file.discard(file):
        log.warning(
            "The index held their embeddings, so it is gone. `reid gallery index` rebuilds it."
        )


def _forget_names(file: GalleryFile, gone: list[str]) -> None:
    """Somebody else may once have had one of these names."""
    file.run(
        f"""UPDATE people SET former = (SELECT json_group_array(value) FROM json_each(former)
        WHERE value NOT {AMONG}) WHERE former != '[]'""",
        json.dumps(gone),
    )
