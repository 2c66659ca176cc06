"""The `mutual` component."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import coo_array

from reid_core import Setting
from reid_core.contracts import Floats, Links, Sightings
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Visits
from reid_core.data.travel import Travel, better_founded
from reid_core.toolkit.progress import task
from reid_mutual.confidence import assess
from reid_mutual.grouping import Grouping
from reid_mutual.merging import forbidding
from reid_mutual.metric import Space
from reid_mutual.scores import Scores
from reid_mutual.survey import Survey
from reid_mutual.thinning import clearer_sample, link_thinned

SETTLED = 0.95
"""Rounds end when this share of each track's company stays the same."""
FEWEST = 6
"""With fewer tracks, there is no telling what a coincidence looks like."""
FOLDS, MEMORISED = 3, 2_500
"""Up to this many tracks, a metric would learn its own links by heart, the wrong ones too."""
CLARITY, SAY = (0.3, 0.4), (0.25, 0.8)
"""The clearer the groups in the first embeddings, the less a learned metric can add to them."""


@dataclass
class Mutual:
    """Links tracks, learns a metric and travel times from the links, and links again.

    Two tracks are joined if they have the same mutual neighbours, or if they are more alike than
    any two strangers would be. The size of the neighbourhood, and the cut, come from the data.
    """

    rounds: Annotated[
        int, Setting("The most rounds. They end once little changes.", at_least=1, at_most=50)
    ] = 8

    def link(self, sightings: Sightings) -> Links:
        visits, people, travel = sightings.visits, sightings.groups, sightings.travel
        if len(visits) < FEWEST:
            return Links(people, np.where(sightings.settled, 1, 0.5).astype(np.float32))
        forbidden = forbidding(sightings.apart, len(visits))
        with task("Linking", self.rounds) as advance:
            space = Space(sightings.vectors, sightings.tracks, visits.cameras)
            embeddings = space.half_whitened()
            survey = first = Survey.of(embeddings, visits)
            if (rows := clearer_sample(sightings, embeddings, survey)) is not None and (
                links := link_thinned(sightings, rows, embeddings, self.link)
            ):
                return links
            scores = Scores.of(embeddings, visits, travel)
            say = float(np.interp(first.clarity, CLARITY, SAY))
            for turn in range(self.rounds):
                if turn:
                    survey = first.after(people)
                    travel = better_founded(sightings.travel, Travel.learn(visits, people))
                    scores = _scores_from(people, space, embeddings, say, visits, travel)
                grouping, before = Grouping.of(scores, survey, sightings, forbidden), people
                people = grouping.people
                advance(1)
                if turn and _agreement(before, people) > SETTLED:
                    break
        people = grouping.with_stragglers(scores, survey, sightings, forbidden)
        return assess(grouping.affinity, forbidden, people, embeddings, sightings)


def _scores_from(
    people: Indices,
    space: Space,
    first: Floats,
    say: float,
    visits: Visits,
    travel: Travel | None,
) -> Scores:
    """A metric repeats the errors of its links, so the `first` embeddings keep some `say`.

    On a small site, each track is scored by a metric that has not seen its person. That rests on
    little, so the say is always half.
    """

    def score(known: Indices, share: float) -> Scores:
        both = np.hstack([space.learn(known) * (1 - share) ** 0.5, first * share**0.5])
        return Scores.of(both, visits, travel)

    if len(people) > MEMORISED:
        return score(people, say)
    folds, tracks = people % FOLDS, np.arange(len(people))
    each = [score(np.where(folds == fold, -1, people), 0.5) for fold in range(FOLDS)]
    return Scores(
        np.stack([scores.neighbours for scores in each])[folds, tracks],
        np.stack([scores.values for scores in each])[folds, tracks],
    )


def _agreement(before: Indices, after: Indices) -> float:
    """For the mean track: its company in both rounds, over that in the larger of the two."""
    both = coo_array((np.ones(len(after)), (before, after))).tocsr().tocoo()
    larger = np.maximum(np.bincount(before)[both.row], np.bincount(after)[both.col])
    return float((both.data**2 / larger).sum() / len(after))
