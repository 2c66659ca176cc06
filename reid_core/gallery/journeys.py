"""In a search, prefer the matches from which the query's camera could be reached in the time."""

from collections.abc import Sequence

import numpy as np

from reid_core.data.dataset import Sample
from reid_core.data.times import clock_of
from reid_core.data.tracks import Visits
from reid_core.data.travel import RANKING_WEIGHT, Travel
from reid_core.gallery.gallery_file import AMONG, GalleryFile, listed
from reid_core.results import Match

CANDIDATES = 100
COPY = 0.01
"""A match within this share of the spread of distances is the query itself, and comes first."""


def can_place(file: GalleryFile, query: Sample) -> bool:
    is_timed = query.time is not None and clock_of(query.time) == file.fact("clock")
    return is_timed and bool(query.camera)


def reordered(
    file: GalleryFile, travel: Travel | None, query: Sequence[Sample], matches: list[Match]
) -> list[Match]:
    """The distances stay as they are, so a threshold means what it does without times."""
    if not (travel and matches):
        return matches
    ids = [match.id for match in matches]
    taken = dict(file.run(f"SELECT id, time FROM images WHERE id {AMONG}", listed(ids)))
    times = np.array([taken[image] for image in ids], np.float64)
    cameras, first = [match.camera for match in matches], np.zeros(len(query), np.int64)
    asked, stored = Visits.of(query, first), Visits.named(cameras, times, times)
    evidence = travel.evidence(asked, first[:1], stored, np.arange(len(ids)))
    # The query may come from the very track that is stored, and no journey lies between those.
    is_here = np.array([camera == query[0].camera for camera in cameras])
    evidence[is_here] = evidence[is_here].clip(0)
    distances = np.array([match.distance for match in matches])
    costs = distances - RANKING_WEIGHT * travel.spread * evidence
    costs[distances < COPY * travel.spread] = -np.inf
    return [matches[place] for place in np.argsort(costs, kind="stable")]
