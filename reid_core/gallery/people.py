"""People and their tracks: finding them by name, making them, and listing them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from reid_core.data.names import canonical
from reid_core.data.times import Time, from_seconds
from reid_core.errors import InputError, some_of, suggest
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed
from reid_core.gallery.records import Overview, People, Person, Track

GENERATED = "unnamed-{}"
_PERSON = "SELECT name, given, tracks, images, start, end, cover FROM people"


def storable(text: str) -> str:
    """A file's name, or a name made from one, need not be valid Unicode."""
    return text.encode(errors="replace").decode()


def checked_name(name: str) -> str:
    if not (name := storable(canonical(name))):
        raise InputError("The identity must not be empty.")
    return name


def id_of(file: GalleryFile, name: str) -> int | None:
    return file.one("SELECT id FROM people WHERE name = ?", storable(canonical(name) or name))


def find(file: GalleryFile, name: str) -> int:
    if (person := id_of(file, name)) is None:
        heirs = "SELECT name FROM people, json_each(former) WHERE former != '[]' AND value = ?"
        if now := file.one(heirs, storable(canonical(name))):
            advice = f"That person is now '{now}'."
        else:
            advice = suggest(name, file.column("SELECT name FROM people"))
        raise InputError(f"{file.path} has nobody named '{name}'. {advice}")
    return person


def name_of(file: GalleryFile, person: int) -> str | None:
    return file.one("SELECT name FROM people WHERE id = ?", person)


def create(file: GalleryFile, name: str | None = None) -> int:
    """A generated name has the person's id in it, so nobody else ever gets it."""
    person = 1 + (file.one("SELECT seq FROM sqlite_sequence WHERE name = 'people'") or 0)
    while name is None and id_of(file, GENERATED.format(person)):
        person += 1
    values = person, name or GENERATED.format(person), name is not None
    file.run("INSERT INTO people (id, name, given) VALUES (?, ?, ?)", *values)
    return person


def tracks_of(file: GalleryFile, people: Iterable[int]) -> list[int]:
    """Their ids, the longest track first."""
    query = f"SELECT id FROM tracks WHERE person {AMONG} ORDER BY images DESC, id"
    return file.column(query, listed(people))


def owners(file: GalleryFile, tracks: Sequence[int]) -> dict[int, int]:
    """Each track's person."""
    found = dict(file.run(f"SELECT id, person FROM tracks WHERE id {AMONG}", listed(tracks)))
    if missing := [f"@{track}" for track in tracks if track not in found]:
        raise InputError(f"{file.path} has no track {some_of(missing)}.")
    return found


def find_tracks(file: GalleryFile, person: int, wanted: Sequence[int | str]) -> list[int]:
    """Some of a person's tracks, by their ids or written as TRACK, CAMERA/TRACK or @ID."""
    spellings: dict[int | str, list[int]] = defaultdict(list)
    query = "SELECT id, camera, name FROM tracks WHERE person = ?"
    for track, camera, name in file.run(query, person):
        for spelling in (track, f"@{track}", name, name and camera and f"{camera}/{name}"):
            spellings[spelling].append(track)
    owner, found = name_of(file, person), []
    for each in wanted:
        matches = spellings.get(canonical(each) if isinstance(each, str) else each, [])
        if len(matches) != 1:
            problem = "several tracks" if matches else "no track"
            choices = [label(file, track) for track in (matches or tracks_of(file, [person]))[:11]]
            raise InputError(
                f"{owner} has {problem} '{each}'. Write CAMERA/TRACK or @ID, as "
                f"`reid gallery show` lists them: {', '.join(choices)}."
            )
        found += matches
    return list(dict.fromkeys(found))


def label(file: GalleryFile, track: int) -> str:
    """For messages, such as "door/12 (@57)"."""
    camera, name = file.run("SELECT camera, name FROM tracks WHERE id = ?", track).fetchone()
    return f"{f'{camera}/' if camera else ''}{name} (@{track})" if name else f"@{track}"


def cameras(file: GalleryFile) -> list[str]:
    return file.column("SELECT DISTINCT camera FROM tracks WHERE camera NOTNULL ORDER BY camera")


def overview(file: GalleryFile) -> Overview:
    everyone, tracks, unlinked, images, start, end = file.run(
        """SELECT count(DISTINCT person), count(*), count(*) FILTER (WHERE NOT linked),
        coalesce(sum(images), 0), min(start), max(end) FROM tracks"""
    ).fetchone()
    last = file.one("SELECT description FROM corrections ORDER BY revision DESC LIMIT 1")
    span = _span(start, end, file.fact("clock"))
    return Overview(everyone, tracks, unlinked, images, cameras(file), *span, last, file.revision)


def describe(file: GalleryFile, person: int) -> Person:
    return _person(file.run(f"{_PERSON} WHERE id = ?", person).fetchone(), file.fact("clock"))


def page(file: GalleryFile, offset: int, limit: int, containing: str) -> People:
    if not (0 <= offset < 1 << 62 and 0 <= limit < 1 << 62):
        raise InputError("The offset and the limit must be 0 or more.")
    # SQLite's own LIKE folds the case of ASCII letters only.
    pattern = re.compile(re.escape(canonical(containing)), re.IGNORECASE)
    file.database.create_function("is_wanted", 1, lambda name: bool(pattern.search(name)))
    wanted, clock = "WHERE is_wanted(name)" if containing else "", file.fact("clock")
    rows = file.run(
        f"{_PERSON} {wanted} ORDER BY tracks DESC, images DESC, id LIMIT ? OFFSET ?", limit, offset
    )
    people = [_person(row, clock) for row in rows]
    return People(people, file.one(f"SELECT count(*) FROM people {wanted}"), file.revision)


def describe_tracks(file: GalleryFile, tracks: Sequence[int]) -> list[Track]:
    """In time order, with the undated last."""
    chosen, clock, images = listed(tracks), file.fact("clock"), defaultdict(list)
    query = f"SELECT track, id FROM images WHERE track {AMONG} ORDER BY time, frame, id"
    for track, image in file.run(query, chosen):
        images[track].append(image)
    rows = file.run(
        f"""SELECT t.id, p.name, camera, t.name, recording, t.start, t.end, t.images, confidence,
        t.cover FROM tracks t JOIN people p ON p.id = person WHERE t.id {AMONG}
        ORDER BY t.start NULLS LAST, recording, first_frame, t.id""",
        chosen,
    )
    described = []
    for track, name, camera, own, recording, start, end, count, confidence, cover in rows:
        labels, span = (track, name, camera, own, recording), _span(start, end, clock)
        described.append(Track(*labels, *span, count, confidence, cover, images[track]))
    return described


def _person(row: Any, clock: Any) -> Person:
    name, given, tracks, images, start, end, cover = row
    return Person(name, bool(given), tracks, images, *_span(start, end, clock), cover)


def _span(start: float | None, end: float, clock: Any) -> tuple[Time | None, Time | None]:
    return (None, None) if start is None else (from_seconds(start, clock), from_seconds(end, clock))
