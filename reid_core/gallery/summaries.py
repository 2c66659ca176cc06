"""What each track and each person sums up, kept current so that nobody else reads every image."""

from collections.abc import Iterable

import numpy as np

from reid_core.gallery import vectors
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed

_SHOWN = "FROM images JOIN thumbnails USING (id) WHERE track = tracks.id"
_TRACKS = f"""UPDATE tracks SET
    (images, start, end, first_frame, last_frame) = (
        SELECT count(*), min(time), max(time), min(frame), max(frame)
        FROM images WHERE track = tracks.id),
    cover = (SELECT min(id) {_SHOWN} AND id >= (SELECT avg(id) {_SHOWN}))
    WHERE id {AMONG}"""
_PEOPLE = f"""UPDATE people SET revision = ?,
    (tracks, images, start, end) = (
        SELECT count(*), sum(images), min(start), max(end) FROM tracks WHERE person = people.id),
    cover = (SELECT cover FROM tracks WHERE person = people.id AND cover IS NOT NULL
        ORDER BY images DESC, id LIMIT 1)
    WHERE id {AMONG}"""


def refresh(file: GalleryFile, tracks: Iterable[int], means: bool = True) -> None:
    """Call this after these tracks' images change. A track with none left goes."""
    chosen = listed(tracks)
    people = file.column(f"SELECT DISTINCT person FROM tracks WHERE id {AMONG}", chosen)
    file.run(_TRACKS, chosen)
    file.run(f"DELETE FROM means WHERE id {AMONG}", chosen)
    gone = file.column(f"DELETE FROM tracks WHERE images = 0 AND id {AMONG} RETURNING id", chosen)
    for table in ("pairs", "doubts") if gone else ():
        file.run(f"DELETE FROM {table} WHERE first {AMONG} OR second {AMONG}", *[listed(gone)] * 2)
    if means:
        average(file, file.column(f"SELECT id FROM tracks WHERE images > 1 AND id {AMONG}", chosen))
    recount(file, people)


def recount(file: GalleryFile, people: Iterable[int]) -> None:
    """Call this after these people or their tracks change. A person with no track left goes."""
    chosen = listed(people)
    file.run(_PEOPLE, file.revision, chosen)
    file.run(f"DELETE FROM people WHERE tracks = 0 AND id {AMONG}", chosen)


def average(file: GalleryFile, tracks: list[int]) -> None:
    width = vectors.width_of(file)
    query = "SELECT vector FROM images JOIN embeddings USING (id) WHERE track = ?"
    for track in tracks:
        mean = vectors.from_blobs(file.column(query, track), width).mean(axis=0, dtype=np.float64)
        file.run("REPLACE INTO means VALUES (?, ?)", track, vectors.to_blob(mean))
