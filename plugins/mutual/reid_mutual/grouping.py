"""From scores to people, with a cut that the data chooses.

A strict first try shows how many tracks stand alone. Where many do, visitors are common, and the
result stays. Where few do, a track that is left over more likely belongs to somebody, so a second
try is more lenient. A large site needs that most, since everybody there has lookalikes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from reid_core.contracts import Sightings
from reid_core.data.dataset import Indices
from reid_mutual.affinity import beyond_chance, shared_neighbours
from reid_mutual.merging import merge
from reid_mutual.scores import Scores
from reid_mutual.survey import Survey

# Each pair is (strict, lenient).
ALONE = 0.4, 0.2
"""The share of tracks that the strict try leaves alone."""
CUT = 0.5, 0.33
TOLERANCE = 2.0, 15.0
"""A neighbour counts for half if this many strangers would score as high by chance."""
MAJORITY = 1.0, 0.3
"""The share of a lone track's neighbours that must be one person, for it to join them."""
LARGE = 4_000
CROWD = 4_000, 10_000
"""Among this many tracks, the strict try leaves most alone, whoever they are."""
EVEN = 0.4
"""`beyond_chance` errs low: pairs that it gives this much are right more often than not."""


@dataclass(frozen=True)
class Grouping:
    people: Indices
    affinity: csr_array
    regulars: float
    """From 0, where many tracks stand alone, to 1."""

    @classmethod
    def of(cls, scores: Scores, survey: Survey, given: Sightings, forbidden: csr_array) -> Self:
        pairs = beyond_chance(scores) / (2 * EVEN)

        def attempt(leniency: float) -> tuple[Indices, csr_array]:
            affinity = pairs
            if survey.trust:
                tolerance = TOLERANCE[0] * (TOLERANCE[1] / TOLERANCE[0]) ** leniency
                shared = shared_neighbours(scores, survey.neighbourhood, tolerance)
                affinity = pairs.maximum(survey.trust * shared)
            cut = _blend(CUT, leniency)
            return merge(affinity + forbidden, given.groups, given.settled, cut), affinity

        people, affinity = attempt(0)
        alone = np.count_nonzero(np.bincount(people) == 1) / len(people)
        regulars = float(np.interp(alone, ALONE[::-1], [1, 0])) if survey.trust else 0.0
        crowded = survey.trust * float(np.interp(len(people), CROWD, [0, 1]))
        if leniency := max(regulars * min(1, len(people) / LARGE) ** 0.5, crowded):
            people, affinity = attempt(leniency)
        return cls(people, affinity, regulars)

    def with_stragglers(
        self, scores: Scores, survey: Survey, given: Sightings, forbidden: csr_array
    ) -> Indices:
        """A poor picture is in nobody's list of neighbours, but its own may still agree."""
        people, sizes = self.people.copy(), np.bincount(self.people)
        majority, count = _blend(MAJORITY, self.regulars), survey.neighbourhood
        for track in np.flatnonzero((sizes[people] == 1) & ~given.settled) if self.regulars else ():
            weights = np.exp(scores.values[track, :count] - scores.values[track, 0])
            named, places = np.unique(
                self.people[scores.neighbours[track, :count]], return_inverse=True
            )
            votes = np.bincount(places, weights) / weights.sum()
            person = named[votes.argmax()]
            rivals = forbidden.indices[forbidden.indptr[track] : forbidden.indptr[track + 1]]
            if votes.max() > majority and sizes[person] > 1 and person not in people[rivals]:
                people[track] = person
        return np.unique(people, return_inverse=True)[1]


def _blend(ends: tuple[float, float], leniency: float) -> float:
    return ends[0] + leniency * (ends[1] - ends[0])
