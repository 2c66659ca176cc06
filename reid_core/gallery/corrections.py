"""What somebody says about who is who. It binds every later link, and can be undone.

Tracks that were said to be one person share a bond. Its number is minus a person's id where they
were said to be that very person, and otherwise the revision that made it. Tracks that were said to
be two people are a row of `pairs`.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from reid_core.errors import ContradictionError, InputError, some_of
from reid_core.gallery import people, tracks
from reid_core.gallery.edits import Edit
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed
from reid_core.gallery.records import Correction
from reid_core.toolkit.distances import squared_norms


def rename(edit: Edit, old: str, new: str) -> Correction:
    person, new = edit.person(old), people.checked_name(new)
    if people.id_of(edit.file, new) not in (None, person):
        raise InputError(
            f"Somebody is already named '{new}'. If they are one person, use `reid gallery merge`."
        )
    _keep_names(edit.file, person, [person])
    edit.file.run("UPDATE people SET name = ?, given = 1 WHERE id = ?", new, person)
    return edit.finish(f"rename {edit.name(person)} to {new}")


def merge(edit: Edit, names: Sequence[str]) -> Correction:
    among = list(dict.fromkeys(map(edit.person, names)))
    if len(among) < 2:
        raise InputError("Name at least two different people to merge.")
    kept = max(among, key=lambda person: people.describe(edit.file, person).named)
    everything = people.tracks_of(edit.file, among)
    _keep_names(edit.file, kept, among)
    edit.give(everything, kept)
    edit.bind(everything, -kept)
    others = some_of([edit.name(person) for person in among if person != kept])
    return edit.finish(f"merge {others} into {edit.name(kept)}", kept)


def split(edit: Edit, name: str, wanted: Sequence[int | str]) -> Correction:
    file, person = edit.file, edit.person(name)
    leaving = people.find_tracks(file, person, wanted)
    if not 0 < len(leaving) < len(people.tracks_of(file, [person])):
        raise InputError(f"Name some of {edit.name(person)}'s tracks, and leave at least one.")
    edit.part(leaving, person)
    new = _set_apart(edit, leaving)
    edit.bind(leaving, -new)
    what = f"{_count(leaving)} off {edit.name(person)}"
    return edit.finish(f"split {what}, as {people.name_of(file, new)}", new)


def move(edit: Edit, chosen: Sequence[int], name: str) -> Correction:
    person, leaving = edit.person(name), defaultdict(list)
    for track, owner in edit.owners(chosen).items():
        if owner != person:
            leaving[owner].append(track)
    if not leaving:
        raise InputError(f"Choose tracks that are not {edit.name(person)}'s already.")
    for owner, own in leaving.items():
        edit.part(own, owner)
    moving = [track for own in leaving.values() for track in own]
    longest = people.tracks_of(edit.file, [person])[0]
    edit.give(moving, person)
    edit.bind([*moving, *_bonded(edit, longest, person)], -person)
    return edit.finish(f"move {_count(moving)} to {edit.name(person)}", person)


def answer(edit: Edit, first: int, second: int, same: bool | None) -> Correction:
    file, owners = edit.file, edit.owners([first, second])
    if first == second:
        raise InputError("An answer is about two different tracks.")
    ours, theirs = owners[first], owners[second]
    pair = f"{people.label(file, first)} and {people.label(file, second)}"
    if same is None:
        if not file.one("SELECT 1 FROM pairs WHERE first = ? AND second = ?", *sorted(owners)):
            edit.set_pair(first, second, different=False)
        return edit.finish(f"pass over {pair}")
    if same:
        kept = tracks.unite(file, list({ours, theirs}))
        bonded = _bonded(edit, first, ours) + _bonded(edit, second, theirs)
        is_vouched = any((edit.bond(track) or 0) < 0 for track in (first, second))
        edit.give(people.tracks_of(file, [ours, theirs]), kept)
        edit.bind(bonded, -kept if is_vouched else edit.revision)
        return edit.finish(f"say that {pair} are one person", kept)
    edit.set_pair(first, second, different=True)
    new = [_set_apart(edit, _divide(edit, first, second, ours))] if ours == theirs else []
    return edit.finish(f"say that {pair} are two people", *new)


def assign(edit: Edit, groups: Iterable[Iterable[int]], confidences: Mapping[int, float]) -> None:
    """A link: make each group of tracks one person.

    A person goes to the group that has most of their tracks, counting first those that somebody
    vouched for or that get no confidence, and takes along their tracks that are in no group. Where
    several meet, `unite` says whose name lasts. Tracks with a confidence count as linked.
    """
    file = edit.file
    group_of = {track: number for number, group in enumerate(groups) for track in group}
    concerned = set(edit.owners(list(group_of)).values())
    edit.owners(list(confidences))  # So that undo covers them too.
    query = f"SELECT id, person, bond FROM tracks WHERE person {AMONG} ORDER BY id"
    rows = file.run(query, listed(concerned)).fetchall()
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for track, person, bond in rows:
        if track in group_of:
            is_fixed = bond == -person or track not in confidences
            votes[person][group_of[track]] += len(rows) if is_fixed else 1
    heirs = {person: count.most_common(1)[0][0] for person, count in votes.items()}
    members: dict[int, list[int]] = {group: [] for group in group_of.values()}
    for person, group in heirs.items():
        members[group].append(person)
    chosen = {
        group: tracks.unite(file, own) if own else people.create(file)
        for group, own in members.items()
    }

    moves, bonded = [], dict[int, int]()
    for track, person, bond in rows:
        now = chosen[group_of.get(track, heirs[person])]
        if bond and bonded.setdefault(bond, now) != now:
            raise ContradictionError(
                f"The track {people.label(file, track)} would leave others that were said to be "
                "the same person."
            )
        if now != person:
            moves.append((now, track))
    for group, own in members.items():
        if len(own) > 1:
            _keep_names(file, chosen[group], own)
    file.run_each("UPDATE tracks SET person = ? WHERE id = ?", moves)
    file.run_each(
        """UPDATE tracks SET linked = 1, confidence = iif(confidence = 1 AND bond, 1, ?)
        WHERE id = ?""",
        ((confidence, track) for track, confidence in confidences.items()),
    )
    edit.finish(f"link {_count(list(confidences))}", *chosen.values())


def _divide(edit: Edit, first: int, second: int, person: int) -> list[int]:
    """The tracks that leave a person who is two. Each goes with the one that it looks more like."""
    own = sorted(people.tracks_of(edit.file, [person]))
    bonds = np.array([edit.bond(track) or 0 for track in own])
    one, other = own.index(first), own.index(second)
    if bonds[one] and bonds[one] == bonds[other]:
        track = people.label(edit.file, second)
        edit.contradict(f"{track} had been said to be {edit.name(person)}")
        edit.file.run("UPDATE tracks SET bond = NULL WHERE id = ?", second)
        bonds[other] = 0
    means = tracks.means(edit.file, own)
    leaning = squared_norms(means - means[one]) - squared_norms(means - means[other])
    leaning[[one, other]] = -np.inf, np.inf
    for bond in set(bonds.tolist()) - {0}:
        leaning[bonds == bond] = leaning[bonds == bond].sum()
    sides = [leaning <= 0, leaning > 0]
    staying = max(sides, key=lambda side: ((bonds[side] < 0).sum(), side.sum(), side[0]))
    return np.array(own)[~staying].tolist()


def _set_apart(edit: Edit, leaving: Sequence[int]) -> int:
    """Make a new person of these tracks. The next link may find who they are."""
    person = people.create(edit.file)
    edit.give(leaving, person)
    edit.file.run("UPDATE tracks SET linked = 0, confidence = NULL WHERE person = ?", person)
    return person


def _bonded(edit: Edit, track: int, person: int) -> list[int]:
    query = "SELECT id FROM tracks WHERE person = ? AND (id = ? OR bond = ?)"
    return edit.file.column(query, person, track, edit.bond(track))


def _keep_names(file: GalleryFile, person: int, among: Sequence[int]) -> None:
    """The model may know a person by an old name, and must forget that too if they are erased."""
    former = json.dumps(sorted(set(tracks.names_ever(file, among))))
    file.run("UPDATE people SET former = ? WHERE id = ?", former, person)


def _count(chosen: Sequence[int]) -> str:
    return "a track" if len(chosen) == 1 else f"{len(chosen):,} tracks"
