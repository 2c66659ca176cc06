"""People who are seen so often that their tracks have no neighbours but each other.

Lists of neighbours cannot tell where such a person ends. In a thin sample of the site they are seen
less often, and are found. The other tracks then join the person whose centre they are near.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from reid_core.contracts import Floats, Links, Sightings
from reid_core.data.dataset import Indices
from reid_core.data.tracks import first_rows
from reid_core.toolkit.arrays import sample_rows
from reid_core.toolkit.neighbours import nearest
from reid_mutual.merging import forbidding, merge
from reid_mutual.metric import pool
from reid_mutual.survey import Survey

STEP, SMALLEST, LARGEST = 3, 60, 8_000
"""Each sample is this many times smaller than the last, within these sizes."""
CLEARER = 0.05
"""By how much a sample's people must stand out more than the whole site's."""
SHORT = 28
OFTEN, KEPT = 4, 6
"""A person with this many tracks in the sample is extended, and this many then stand for them."""
JOINS = 0.45


def clearer_sample(given: Sightings, embeddings: Floats, whole: Survey) -> Indices | None:
    """The largest sample with clearer people and short lists or, failing that, the smallest."""
    best, size = None, len(embeddings)
    while (size := min(size // STEP, LARGEST)) >= SMALLEST:
        rows = sample_rows(len(embeddings), size)
        survey = Survey.of(embeddings[rows], given.visits[rows])
        if survey.trust == 1 and survey.clarity > whole.clarity + CLEARER:
            best = rows
            if survey.neighbourhood <= SHORT:
                break
    return best


def link_thinned(
    given: Sightings,
    rows: Indices,
    embeddings: Floats,
    link: Callable[[Sightings], Links],
) -> Links | None:
    """Link these rows, extend their people, and link the site again with a few tracks of each."""
    found = np.full(len(given.groups), -1)
    found[rows] = link(_only(given, rows)).people
    if np.count_nonzero(np.bincount(found[rows]) >= OFTEN) < 2:
        return None
    groups, sure = _extended(given, found, embeddings)
    order = np.argsort(groups, kind="stable")
    kept = np.sort(order[np.arange(len(order)) - groups[order].searchsorted(groups[order]) < KEPT])
    if len(kept) > len(groups) / 2:
        return None
    # A track that is left out hands what is known of it to the first of its group.
    firsts, settled = first_rows(groups)[groups], np.bincount(groups, given.settled)[groups] > 0
    links = link(
        _only(replace(given, groups=groups, settled=settled, apart=firsts[given.apart]), kept)
    )
    places = kept.searchsorted(firsts)
    confidences = np.where(sure > 0, sure, links.confidences[places])
    return Links(
        links.people[places],
        np.where(given.settled, 1, confidences).astype(np.float32),
        [(int(kept[a]), int(kept[b]), chance) for a, b, chance in links.doubts],
    )


def _extended(given: Sightings, found: Indices, embeddings: Floats) -> tuple[Indices, Floats]:
    """The groups once tracks have joined the people found, and each joiner's confidence or 0."""
    rows = np.flatnonzero(found >= 0)
    often = np.bincount(found[rows]) >= OFTEN
    centres = pool(embeddings[rows], found[rows])[often]
    choices, _ = nearest(embeddings, centres, np.ones(len(centres), np.float32), 2)
    own, rival = (np.vecdot(embeddings, centres[each]) for each in choices.T)
    # From 0 where a stranger would be, to 1 where the person's usual track is.
    seen, person = np.flatnonzero((found >= 0) & often[found]), choices[:, 0]
    nearness = (own - rival[seen].mean()) / max((own - rival)[seen].mean(), 1e-6)
    clashes = given.apart[person[given.apart[:, 0]] == person[given.apart[:, 1]]]
    nearness[clashes[np.arange(len(clashes)), nearness[clashes].argmin(axis=1)]] = 0
    joining = np.flatnonzero(nearness > JOINS)
    graph = _chains(joining[person[joining].argsort(kind="stable")], person)
    graph = graph + forbidding(given.apart, len(person))
    sure = np.where(nearness > JOINS, expit(10 * (nearness - JOINS)), 0)
    return merge(graph, given.groups, given.settled, 0), sure.astype(np.float32)


def _only(given: Sightings, rows: Indices) -> Sightings:
    places = np.full(len(given.groups), -1)
    places[rows] = np.arange(len(rows))
    crops, apart = places[given.tracks] >= 0, places[given.apart]
    return Sightings(
        given.vectors[crops],
        places[given.tracks[crops]],
        given.visits[rows],
        np.unique(given.groups[rows], return_inverse=True)[1],
        given.settled[rows],
        apart[(apart >= 0).all(axis=1)],
        given.travel,
    )


def _chains(order: Indices, person: Indices) -> csr_array:
    """Edges from each track to its person's next few. Random weights let many merge in a pass."""
    pairs = np.hstack([np.stack([order[:-step], order[step:]]) for step in (1, 2, 5)])
    pairs = pairs[:, person[pairs[0]] == person[pairs[1]]]
    weights = np.random.default_rng(0).random(len(pairs.T), np.float32) + np.float32(1)
    one_way = csr_array((weights, pairs), (len(person), len(person)))
    return one_way + one_way.T
