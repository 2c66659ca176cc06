"""What linking reads: one vector for each track, and what is known of pairs of them."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.errors import ContradictionError
from reid_core.gallery import vectors
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed

Pair = tuple[int, int]
"""Two tracks' ids, the lower first."""

_PAIRED = "JOIN tracks a ON a.id = first JOIN tracks b ON b.id = second"


@dataclass(frozen=True)
class Tracks:
    """Every track, in the order of their ids. A number that is not known is NaN."""

    ids: Indices
    people: Indices
    """Their ids. An older person has a lower one."""
    named: NDArray[np.bool_]
    """Whether the person's name was given. Two such people are different people."""
    bonds: Indices
    """Equal, and not 0, for tracks that somebody said are one person."""
    linked: NDArray[np.bool_]
    confidences: NDArray[np.float64]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    first_frames: NDArray[np.float64]
    last_frames: NDArray[np.float64]
    cameras: NDArray[np.object_]
    recordings: NDArray[np.object_]
    names: NDArray[np.object_]


def read(file: GalleryFile) -> Tracks:
    rows = file.run(
        """SELECT t.id, person, given, coalesce(bond, 0), linked, confidence, t.start, t.end,
        first_frame, last_frame, camera, recording, t.name
        FROM tracks t JOIN people p ON p.id = person ORDER BY t.id"""
    ).fetchall()
    types = [np.int64, np.int64, bool, np.int64, bool, *[float] * 5, *[object] * 3]
    return Tracks(*(np.array([row[n] for row in rows], kind) for n, kind in enumerate(types)))


def means(file: GalleryFile, tracks: Collection[int]) -> Floats:
    """The mean embedding of each of these tracks, in the order of their ids."""
    rows = file.run(
        f"""SELECT id, coalesce((SELECT vector FROM means WHERE id = tracks.id),
            (SELECT vector FROM images JOIN embeddings USING (id) WHERE track = tracks.id))
        FROM tracks WHERE id {AMONG} ORDER BY id""",
        listed(tracks),
    )
    return vectors.read(rows, len(tracks), vectors.width_of(file))[1]


def different(file: GalleryFile) -> list[Pair]:
    """The tracks that somebody said are two people."""
    return file.run("SELECT first, second FROM pairs WHERE different").fetchall()


def clashes(file: GalleryFile, among: Iterable[int]) -> list[Pair]:
    """Those of `different` that one of these people has both sides of."""
    query = f"""SELECT first, second FROM pairs {_PAIRED}
        WHERE different AND a.person = b.person AND a.person {AMONG}"""
    return file.run(query, listed(among)).fetchall()


def note_doubts(file: GalleryFile, doubts: Iterable[tuple[int, int, float]]) -> None:
    """Keep pairs of tracks for review, each with the probability that it is one person."""
    rows = ((*sorted((int(a), int(b))), float(probability)) for a, b, probability in doubts)
    file.run_each("REPLACE INTO doubts VALUES (?, ?, ?)", rows)


def open_doubts(file: GalleryFile) -> list[tuple[int, int, float]]:
    """The doubts that no name, label or answer settles, and that nobody has passed over."""
    return file.run(
        f"""WITH apart AS MATERIALIZED (
            SELECT min(a.person, b.person), max(a.person, b.person) FROM pairs {_PAIRED}
            WHERE different)
        SELECT first, second, probability FROM doubts {_PAIRED}
        JOIN people p ON p.id = a.person JOIN people q ON q.id = b.person
        WHERE (a.bond = b.bond) IS NOT TRUE AND NOT (p.given AND q.given AND p.id != q.id)
        AND (first, second) NOT IN (SELECT first, second FROM pairs)
        AND (min(p.id, q.id), max(p.id, q.id)) NOT IN apart"""
    ).fetchall()


def unite(file: GalleryFile, among: Sequence[int]) -> int:
    """Whose name lasts when these people turn out to be one: a given name, and then the oldest."""
    if len(among) == 1:
        return among[0]
    query = f"SELECT id, name, given FROM people WHERE id {AMONG} ORDER BY given DESC, id"
    (person, name, _), (_, other, is_given), *_ = file.run(query, listed(among))
    if is_given:
        raise ContradictionError(
            f"That is a contradiction: {name} and {other} were named as two people. "
            "If they are one, merge them."
        )
    return person


def names_ever(file: GalleryFile, among: Iterable[int]) -> list[str]:
    """These people's names, and those that they had before a rename or a merge."""
    rows = file.run(f"SELECT name, former FROM people WHERE id {AMONG}", listed(among))
    return [each for name, former in rows for each in (name, *json.loads(former))]
