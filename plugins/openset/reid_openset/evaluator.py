"""The `openset` component."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from reid_cmc.evaluator import Cmc
from reid_cmc.matches import Matches
from reid_core import InputError, Setting
from reid_core.contracts import Distances, Labels, Scores
from reid_core.toolkit.distances import query_runs
from reid_core.toolkit.parallel import parallel_map

RATES = (1, 5, 10)


@dataclass
class OpenSet:
    """Enrols some of the identities, and lets the other queries be strangers.

    dir_at_5 is the share of enrolled people's queries that are named rightly at the threshold that
    names 5% of the strangers. The curve dir gives it for each rate from 0 to 100%. The closed-set
    figures of cmc, on the whole gallery, come with them.
    """

    enrolled: Annotated[
        float, Setting("The share of the queries' identities to enrol.", above=0, at_most=1)
    ] = 0.5

    def evaluate(
        self, distances: Distances, query: Labels, gallery: Labels, rng: np.random.Generator
    ) -> Scores:
        matches = Matches(query, gallery)
        people = rng.permutation(np.intersect1d(query.identities, gallery.identities))
        absent = people[max(1, round(self.enrolled * len(people))) :]
        kept = ~np.isin(gallery.identities, absent)
        is_stranger = ~np.isin(query.identities, gallery.identities[kept])

        def nearest(run: slice) -> list[tuple[float, float]]:
            found = []
            for index, row in enumerate(distances(run), run.start):
                others = kept.copy()
                others[matches.own[index]] = False
                own = row[matches.right[index]].min(initial=np.inf)
                found.append((own, row.min(initial=np.inf, where=others)))
            return found

        blocks = parallel_map(nearest, query_runs(len(query), len(gallery)))
        right, wrong = np.concatenate(list(blocks)).T
        known = ~is_stranger & np.isfinite(right)
        if not (is_stranger.any() and known.any()):
            raise InputError("openset needs queries of enrolled people, and queries of strangers.")
        strangers = np.r_[np.sort(wrong[is_stranger]), np.inf]
        thresholds = strangers[np.arange(101) * (len(strangers) - 1) // 100]
        named = np.sort(right[known & (right < wrong)]).searchsorted(thresholds)
        curve = 100 * named / np.count_nonzero(known)

        closed = Cmc().evaluate(distances, query, gallery, rng)
        figures = closed.figures | {f"dir_at_{rate}": float(curve[rate]) for rate in RATES}
        return replace(closed, figures=figures, curves=closed.curves | {"dir": curve})
