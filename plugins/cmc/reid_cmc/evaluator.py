"""The `cmc` component."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from reid_cmc.matches import Matches
from reid_cmc.ranking import MultiShot, SingleShot
from reid_core import Setting
from reid_core.contracts import Distances, Labels, Scores
from reid_core.toolkit.distances import query_runs
from reid_core.toolkit.parallel import parallel_map

RANKS = (1, 5, 10, 20)
CURVE_LENGTH = 50


@dataclass
class Cmc:
    """Ranks the gallery for each query. A wrong image that ties with a right one goes first.

    Images of the query's own identity from its own camera are ignored. With one camera, or none
    named, only the query image itself is. Queries left with no match are counted, not scored.
    """

    gallery: Annotated[
        Literal["multi", "single"],
        Setting("multi ranks every gallery image; single draws one for each identity."),
    ] = "multi"
    draws: Annotated[
        int, Setting("How often a single-shot gallery is drawn.", at_least=1, at_most=1000)
    ] = 10
    own_camera: Annotated[
        Literal["keep", "drop"],
        Setting("drop ignores other people from the query's camera too, which raises scores."),
    ] = "keep"

    def evaluate(
        self, distances: Distances, query: Labels, gallery: Labels, rng: np.random.Generator
    ) -> Scores:
        matches = Matches(query, gallery)
        single = self.gallery == "single"
        rank = SingleShot(matches, self.draws, rng) if single else MultiShot(matches)

        def rank_run(run: slice) -> list[np.ndarray]:
            block = distances(run)
            if self.own_camera == "drop":
                block = np.where(matches.share_camera(run), np.inf, block)
            rows = enumerate(block, run.start)
            return [rank(index, row) for index, row in rows if len(matches.right[index])]

        blocks = parallel_map(rank_run, query_runs(len(query), len(gallery)))
        outcomes = [outcome for block in blocks for outcome in block]
        first_hit, *precisions = np.concatenate(outcomes).T
        curve = 100 * (first_hit[:, None] <= np.arange(1, CURVE_LENGTH + 1)).mean(axis=0)
        figures = {f"rank{k}": float(curve[k - 1]) for k in RANKS}
        for name, values in zip(("map", "map_trapezoid", "minp"), precisions, strict=True):
            figures[name] = 100 * float(values.mean())
        skipped, notes = len(query) - len(outcomes), tuple(matches.notes())
        # A single-shot query is scored in some draws and not others, so it counts once for each.
        scored = np.flatnonzero([len(right) for right in matches.right])
        owners = scored.repeat([len(draws) for draws in outcomes])
        rankings = {"query": owners, "rank1": 100.0 * (first_hit == 1), "map": 100 * precisions[0]}
        return Scores(figures, len(outcomes), skipped, {"cmc": curve}, notes, rankings)
