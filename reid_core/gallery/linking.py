"""Join a gallery's new tracks to its people, and choose what to ask about."""

from collections import Counter

import numpy as np

from reid_core.contracts import Floats, Sightings
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Visits, best_rows, overlapping
from reid_core.data.travel import Travel, better_founded
from reid_core.gallery import corrections, people, tracks
from reid_core.gallery.edits import Edit
from reid_core.gallery.gallery_file import GalleryFile
from reid_core.gallery.records import Question
from reid_core.linking.outcome import Link, Linking
from reid_core.models import sightings
from reid_core.models.model import Model
from reid_core.models.sketch import shortened
from reid_core.recipes.plan import Spec
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.neighbours import nearest

WHOLE = 6_000
"""Up to this many old tracks are all looked at again. Beyond it, only those near the new ones."""
NEIGHBOURS, TRACKS_EACH = 3, 16
"""Each new track brings its nearest old ones, and the latest tracks of each of their people."""
DOUBTFUL = 0.8


def link(file: GalleryFile, model: Model, linker: Spec) -> Linking:
    """People who were linked or named before are never joined, so that their names last."""
    known = tracks.read(file)
    linked = [] if known.linked.all() else _link(file, known, model, linker)
    return Linking(
        file.one("SELECT count(DISTINCT person) FROM tracks"),
        len(known.ids),
        [
            Link(t.camera, t.track, t.identity, t.confidence or 0, t.start, t.end, t.recording)
            for t in people.describe_tracks(file, linked)
        ],
    )


def questions(file: GalleryFile, limit: int) -> list[Question]:
    """The doubts whose answers are expected to put the most tracks right."""
    doubts = tracks.open_doubts(file)
    owners = dict(file.run("SELECT id, person FROM tracks"))
    sizes = Counter(owners.values())

    def worth(doubt: tuple[int, int, float]) -> float:
        one, other, chance = sizes[owners[doubt[0]]], sizes[owners[doubt[1]]], doubt[2]
        if owners[doubt[0]] == owners[doubt[1]]:
            return (1 - chance) * one / 4
        return chance * one * other / (one + other)

    chosen: dict[frozenset[int], tuple[int, int, float]] = {}
    for doubt in sorted(doubts, key=worth, reverse=True):
        if len(chosen) < limit:  # One answer settles the other doubts about the same people.
            chosen.setdefault(frozenset(owners[track] for track in doubt[:2]), doubt)
    wanted = [track for doubt in chosen.values() for track in doubt[:2]]
    found = {track.id: track for track in people.describe_tracks(file, wanted)}
    return [Question(found[a], found[b], chance) for a, b, chance in chosen.values()]


def _link(file: GalleryFile, known: tracks.Tracks, model: Model, linker: Spec) -> list[int]:
    """Return the ids of the tracks that were new, or have moved."""
    visits = Visits.named(known.cameras.tolist(), known.starts, known.ends)
    means = tracks.means(file, known.ids)
    is_known = np.isin(known.people, known.people[known.linked | known.named])
    learned = Travel.learn(visits, np.where(is_known, known.people, -1))
    travel = better_founded(learned, model.travel)
    rows = _concerned(known, means)
    owners, ids, is_loose = known.people[rows], known.ids[rows], _loose(known, rows)
    groups = np.unique(np.where(is_loose, -1 - rows, owners), return_inverse=True)[1]
    apart = _apart(file, known, visits, rows, is_loose)
    settled, each = is_known[rows] & ~is_loose, np.arange(len(rows))
    problem = Sightings(shortened(means[rows]), each, visits[rows], groups, settled, apart, travel)
    links = sightings.run(linker, problem)

    is_open = is_loose | ~known.linked[rows]
    touched = np.unique(links.people[np.isin(owners, owners[is_open])])
    order = np.argsort(links.people, kind="stable")
    members = np.split(ids[order], np.cumsum(np.bincount(links.people))[:-1])
    corrections.assign(
        Edit(file),
        [members[person].tolist() for person in touched],
        dict(zip(ids[is_open].tolist(), links.confidences[is_open].tolist(), strict=True)),
    )
    tracks.note_doubts(file, ((ids[a], ids[b], chance) for a, b, chance in links.doubts))
    now = people.owners(file, ids.tolist())
    has_moved = np.array([now[track] for track in ids.tolist()]) != owners
    return ids[has_moved | ~known.linked[rows]].tolist()


def _loose(known: tracks.Tracks, rows: Indices) -> np.ndarray:
    """The old links that are thought over: doubtful ones, which nobody has named or vouched for."""
    is_free = known.linked & ~known.named & (known.bonds == 0)
    is_loose = (is_free & (known.confidences < DOUBTFUL))[rows]
    is_loose[best_rows(known.people[rows], known.confidences[rows])] = False
    return is_loose


def _concerned(known: tracks.Tracks, means: Floats) -> Indices:
    """The new tracks, and the latest tracks of the people whom they could be."""
    new, old = np.flatnonzero(~known.linked), np.flatnonzero(known.linked)
    if len(old) <= max(WHOLE, 8 * len(new)):
        return np.arange(len(means))
    gallery = means[old]
    closest = old[nearest(means[new], gallery, squared_norms(gallery), NEIGHBOURS)[0]]
    theirs = old[np.isin(known.people[old], known.people[np.append(closest, new)])]
    theirs = theirs[np.lexsort((-theirs, known.people[theirs]))]
    ages = np.arange(len(theirs)) - known.people[theirs].searchsorted(known.people[theirs])
    return np.unique(np.concatenate([new, closest.ravel(), theirs[ages < TRACKS_EACH]]))


def _apart(
    file: GalleryFile, known: tracks.Tracks, visits: Visits, rows: Indices, is_loose: np.ndarray
) -> Indices:
    """Pairs of places in `rows`. A track that is not there is stood in for by its person's."""
    place_of = np.full(known.people.max() + 1, -1)
    place_of[known.people[rows[~is_loose]]] = np.flatnonzero(~is_loose)
    places = place_of[known.people]
    places[rows] = np.arange(len(rows))
    near = np.flatnonzero(places >= 0)
    frames = known.first_frames[near], known.last_frames[near]
    seen = near[overlapping(visits[near], known.names[near], known.recordings[near], frames)]
    said = known.ids.searchsorted(np.array(tracks.different(file), np.int64).reshape(-1, 2))
    both = places[np.concatenate([seen, said])]
    return both[(both >= 0).all(axis=1)]
