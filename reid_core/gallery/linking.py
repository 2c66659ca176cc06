"""Join a gallery's new tracks to its people, and choose what to ask about."""

from collections import Counter

import numpy as np

from reid_core.contracts import Floats, Sightings
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Visits, codes, in_view_together
from reid_core.data.travel import Travel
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


def link(file: GalleryFile, model: Model, linker: Spec) -> Linking:
    """People who were linked or named before stay as they are, so that their names last."""
    known = tracks.read(file)
    described = []
    if not known.linked.all():
        visits, means = Visits.named(known.cameras, known.starts, known.ends), tracks.means(file)
        is_settled = np.isin(known.people, known.people[known.linked | known.named])
        rows = _concerned(known, means, is_settled)
        groups = np.unique(known.people[rows], return_inverse=True)[1]
        travel = Travel.learn(visits, np.where(is_settled, known.people, -1))
        if model.travel and (not travel or travel.pairs < model.travel.pairs):
            travel = model.travel
        apart = sightings.between_groups(_apart(file, known, visits, rows), groups)
        vectors, each = shortened(means[rows]), np.arange(len(rows))
        problem = Sightings(vectors, each, visits[rows], groups, is_settled[rows], apart, travel)
        links, ids, is_new = sightings.run(linker, problem), known.ids[rows], ~known.linked[rows]
        changed = np.unique(links.people[is_new])
        corrections.assign(
            Edit(file),
            [ids[links.people == person].tolist() for person in changed],
            dict(zip(ids[is_new].tolist(), links.confidences[is_new].tolist(), strict=True)),
        )
        tracks.note_doubts(file, ((ids[a], ids[b], chance) for a, b, chance in links.doubts))
        described = people.describe_tracks(file, ids[is_new].tolist())
    return Linking(
        file.one("SELECT count(DISTINCT person) FROM tracks"),
        len(known.ids),
        [
            Link(t.camera, t.track, t.identity, t.confidence or 0, t.start, t.end, t.recording)
            for t in described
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


def _concerned(known: tracks.Tracks, means: Floats, is_settled: np.ndarray) -> Indices:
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


def _apart(file: GalleryFile, known: tracks.Tracks, visits: Visits, rows: Indices) -> Indices:
    """Pairs of places in `rows`. A track that is not there is stood in for by its person's."""
    place_of = np.full(known.people.max() + 1, -1)
    place_of[known.people[rows]] = np.arange(len(rows))
    places = place_of[known.people]
    is_tracked = np.array([name is not None for name in known.names]) & (places >= 0)
    views = zip(known.recordings, known.cameras, strict=True)
    recordings = np.where(places >= 0, codes([view[0] and view for view in views]), -1)
    pairs = [
        in_view_together(np.where(is_tracked, visits.cameras, -1), known.starts, known.ends),
        in_view_together(recordings, known.first_frames, known.last_frames),
        known.ids.searchsorted(np.array(tracks.different(file), np.int64).reshape(-1, 2)),
    ]
    both = places[np.concatenate(pairs)]
    return both[(both >= 0).all(axis=1)]
