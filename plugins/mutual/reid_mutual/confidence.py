"""How sure each link is, and which are worth a question."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from reid_core.contracts import Floats, Links, Sightings
from reid_core.data.dataset import Indices
from reid_core.data.tracks import best_rows
from reid_mutual.merging import between, closeness
from reid_mutual.metric import members

JOINED = 8.2, -2.0, -3.8
"""Log-odds that a track is with the right person: for its closeness to them, for its closeness to
the next person, and a constant."""
APART = 10.0, -4.6
"""Log-odds that two people who were kept apart are one: for their closeness, and a constant."""
STRAGGLER = 0.3
"""How often a track is right that was joined for its own list of neighbours alone."""
SEAM = 8.0, -4.4
"""The same, for two parts of one person."""
WORTH_ASKING, MAX_DIVIDED = 0.08, 200


def assess(
    affinity: csr_array,
    forbidden: csr_array,
    people: Indices,
    embeddings: Floats,
    sightings: Sightings,
) -> Links:
    inside, outside = support(affinity, people)
    joined = expit(JOINED[0] * inside + JOINED[1] * outside + JOINED[2]).clip(STRAGGLER)
    alone = expit(-APART[0] * outside - APART[1])
    confidences = np.where(np.bincount(people)[people] > 1, joined, alone)

    # An answer about two tracks counts for their people, so each is shown by its most typical.
    typical = best_rows(people, np.vecdot(embeddings, (members(people) @ embeddings)[people]))
    one, other, near = closeness(between(affinity + forbidden, people), np.bincount(people))
    chances = expit(APART[0] * near.clip(-1) + APART[1])
    doubts = [*zip(typical[one], typical[other], chances, strict=True)]
    order = np.argsort(people, kind="stable")
    blocks = affinity[order][:, order]
    for end, size in zip(np.cumsum(np.bincount(people)), np.bincount(people), strict=True):
        if 1 < size <= MAX_DIVIDED:
            own, run = order[end - size : end], slice(int(end - size), int(end))
            first, second, chance = _weakest_seam(embeddings[own], blocks[run, run].toarray())
            doubts.append((own[first], own[second], chance))

    is_given = sightings.settled
    return Links(
        people,
        np.where(is_given, 1, confidences).astype(np.float32),
        [
            (int(a), int(b), float(chance))
            for a, b, chance in doubts
            if WORTH_ASKING < chance < 1 - WORTH_ASKING and not (is_given[a] and is_given[b])
        ],
    )


def support(affinity: csr_array, people: Indices) -> tuple[Floats, Floats]:
    """Each track's closeness to the rest of its person, and to the closest other person."""
    affinity = affinity.copy()
    affinity.setdiag(0)
    sizes, sums = np.bincount(people), (affinity @ members(people).T).tocoo()
    is_own = people[sums.row] == sums.col
    own = np.bincount(sums.row[is_own], sums.data[is_own], len(people))
    squares = sizes + np.bincount(people, own)
    outside = np.zeros(len(people), np.float32)
    np.maximum.at(outside, sums.row[~is_own], (sums.data / np.sqrt(squares[sums.col]))[~is_own])
    return own / np.sqrt((squares[people] - 2 * own - 1).clip(1)), outside


def _weakest_seam(embeddings: Floats, affinity: Floats) -> tuple[int, int, float]:
    """Where along its main axis a person most likely is two: a track of each, and P(one person)."""
    centred = embeddings - embeddings.mean(axis=0)
    order = np.linalg.eigh(centred @ centred.T)[1][:, -1].argsort()
    np.fill_diagonal(affinity, 1)
    sums = affinity[order][:, order].cumsum(axis=0).cumsum(axis=1)
    left, sizes = sums.diagonal()[:-1], np.arange(1, len(order))
    across = sums[:-1, -1] - left
    right = sums[-1, -1] - left - 2 * across
    chances = expit(SEAM[0] * across / np.sqrt(left * right) + SEAM[1])
    seam = ((1 - chances) * sizes * sizes[::-1]).argmax()
    first, second = (
        side[(embeddings[side] @ embeddings[side].sum(axis=0)).argmax()]
        for side in np.split(order, [seam + 1])
    )
    return first, second, chances[seam]
