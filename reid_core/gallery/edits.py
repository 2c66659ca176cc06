"""The steps that corrections share, and the log that takes them back."""

import json
import logging
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from reid_core.errors import ConflictError, ContradictionError, InputError, some_of
from reid_core.gallery import people, summaries, tracks
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed
from reid_core.gallery.records import Correction

WITNESSES = 10
"""When two groups of tracks part, each track is paired with this many of the other group."""
_RECENT = "SELECT revision FROM corrections ORDER BY revision DESC LIMIT 1000"

log = logging.getLogger(__name__)


class Edit:
    """One correction, in one transaction. It remembers what it finds, for `undo`."""

    def __init__(self, file: GalleryFile, seen: int | None = None, overrule: bool = False) -> None:
        """`seen` is the revision that the corrector was looking at, if they said."""
        self.file, self.overrule = file, overrule
        self.seen = seen if seen is not None and seen < file.revision else None
        self.revision = file.advance()
        self.overruled: list[str] = []
        self._people: dict[int, Any] = {}
        self._tracks: dict[int, Any] = {}
        self._pairs: dict[tracks.Pair, bool | None] = {}

    def person(self, name: str) -> int:
        if self.seen is not None and people.id_of(self.file, name) is None:
            raise _conflict(f"nobody is named '{name}' any more")
        self._watch([person := people.find(self.file, name)])
        return person

    def owners(self, chosen: Sequence[int]) -> dict[int, int]:
        try:
            found = people.owners(self.file, chosen)
        except InputError:
            if self.seen is None:
                raise
            raise _conflict("a track has been erased") from None
        self._watch(found.values())
        return found

    def name(self, person: int) -> str:
        return self._people[person][0]

    def give(self, chosen: Iterable[int], person: int) -> None:
        self.file.run(f"UPDATE tracks SET person = ? WHERE id {AMONG}", person, listed(chosen))

    def bind(self, chosen: Iterable[int], bond: int) -> None:
        query = f"UPDATE tracks SET bond = ?, confidence = 1 WHERE id {AMONG}"
        self.file.run(query, bond, listed(chosen))

    def set_pair(self, first: int, second: int, different: bool | None) -> None:
        """False stands for "can't tell", and None for nothing said."""
        pair = min(first, second), max(first, second)
        query = "SELECT different FROM pairs WHERE first = ? AND second = ?"
        self._pairs.setdefault(pair, self.file.one(query, *pair))
        _write_pair(self.file, *pair, different)

    def part(self, leaving: Sequence[int], person: int) -> None:
        """Say that these tracks are somebody else than the rest of this person's."""
        gone = set(leaving)
        staying = [track for track in people.tracks_of(self.file, [person]) if track not in gone]
        bonds = {self.bond(track) for track in staying} - {None}
        if torn := [people.label(self.file, t) for t in leaving if self.bond(t) in bonds]:
            self.overruled.append(f"{some_of(torn)} had been said to be {self.name(person)}")
        for pair in {
            *product(leaving, staying[:WITNESSES]),
            *product(leaving[:WITNESSES], staying),
        }:
            self.set_pair(*pair, different=True)

    def bond(self, track: int) -> int | None:
        return self._tracks[track][1]

    def contradict(self, earlier: str) -> None:
        """Refuse to go against what was said, unless the corrector has overruled it."""
        if not self.overrule:
            raise ContradictionError(
                f"That is a contradiction: {earlier}. To take that back, overrule it (--overrule)."
            )
        self.overruled.append(earlier)

    def finish(self, description: str, *concerned: int) -> Correction:
        file, everyone = self.file, list(dict.fromkeys([*concerned, *self._people]))
        if clashes := tracks.clashes(file, everyone):
            pair = " and ".join(people.label(file, track) for track in clashes[0])
            self.contradict(f"the tracks {pair} were said to be different people")
            for first, second in clashes:
                self.set_pair(first, second, different=None)
        summaries.recount(file, everyone)
        named, placed = _people(file, everyone), _tracks(file, everyone)
        before = {
            "people": [(p, *row, row != named.get(p)) for p, row in self._people.items()],
            "tracks": [
                (track, row[0] if row[0] != placed[track][0] else None, *row[1:])
                for track, row in self._tracks.items()
                if row != placed[track]
            ],
            "pairs": [(*pair, different) for pair, different in self._pairs.items()],
        }
        if before["tracks"] or before["pairs"] or named != self._people:
            values = self.revision, description, json.dumps(before)
            file.run("INSERT INTO corrections VALUES (?, ?, ?)", *values)
            file.run(f"DELETE FROM corrections WHERE revision NOT IN ({_RECENT})")
            file.note("corrected", self.revision)
        for earlier in self.overruled:
            log.warning("This contradicts what was said before, and replaces it: %s.", earlier)
        return Correction(description, _names(file, everyone), self.revision, self.overruled)

    def _watch(self, among: Iterable[int]) -> None:
        new = set(among) - self._people.keys()
        self._people |= _people(self.file, new)
        self._tracks |= _tracks(self.file, new)
        query = f"SELECT name FROM people WHERE id {AMONG} AND revision > ?"
        if changed := self.file.column(query, listed(new), self.seen):
            raise _conflict(f"{some_of(changed)} has changed")


def undo(file: GalleryFile, seen: int | None) -> Correction:
    if seen is not None and seen < (file.fact("corrected") or 0):
        raise _conflict("somebody has made or undone another correction")
    last = file.run("SELECT * FROM corrections ORDER BY revision DESC LIMIT 1").fetchone()
    if not last:
        raise InputError("There is no correction to undo. Erasing anything clears their log.")
    revision, description, before = last[0], last[1], json.loads(last[2])
    file.note("corrected", file.advance())
    concerned = [row[0] for row in before["people"]]
    concerned += people.owners(file, [row[0] for row in before["tracks"]]).values()
    for person, name, given, former, changed in before["people"]:
        if changed or people.name_of(file, person) is None:
            if people.id_of(file, name) not in (None, person):
                raise InputError(f"Somebody else is now named '{name}'. Merge or rename them.")
            query = "REPLACE INTO people (id, name, given, former) VALUES (?, ?, ?, ?)"
            file.run(query, person, name, given, former)
    file.run_each(
        """UPDATE tracks SET person = coalesce(?, person), bond = ?, linked = ?, confidence = ?
        WHERE id = ?""",
        ((*values, track) for track, *values in before["tracks"]),
    )
    for row in before["pairs"]:
        _write_pair(file, *row)
    summaries.recount(file, concerned)
    file.run("DELETE FROM corrections WHERE revision = ?", revision)
    return Correction(description, _names(file, dict.fromkeys(concerned)), file.revision)


def _write_pair(file: GalleryFile, first: int, second: int, different: bool | None) -> None:
    if different is None:
        file.run("DELETE FROM pairs WHERE first = ? AND second = ?", first, second)
    else:
        file.run("REPLACE INTO pairs VALUES (?, ?, ?)", first, second, different)


def _people(file: GalleryFile, among: Iterable[int]) -> dict[int, Any]:
    query = f"SELECT id, name, given, former FROM people WHERE id {AMONG}"
    return {row[0]: row[1:] for row in file.run(query, listed(among))}


def _tracks(file: GalleryFile, among: Iterable[int]) -> dict[int, Any]:
    query = f"SELECT id, person, bond, linked, confidence FROM tracks WHERE person {AMONG}"
    return {row[0]: row[1:] for row in file.run(query, listed(among))}


def _names(file: GalleryFile, among: Iterable[int]) -> list[str]:
    return [name for person in among if (name := people.name_of(file, person))]


def _conflict(what: str) -> ConflictError:
    return ConflictError(f"Since you looked, {what}. Nothing was done: look again, and repeat it.")
