"""From a trial's embeddings to scores, the same way for our embeddings and for anyone's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reid_core.contracts import Distances, Floats, Labels, Scores
from reid_core.errors import PluginError
from reid_core.recipes.plan import Spec
from reid_core.results import Result
from reid_core.toolkit.distances import squared_distances
from reid_core.toolkit.progress import task


@dataclass(frozen=True)
class Judge:
    evaluator: Spec
    reranker: Spec | None
    seed: int

    def score(
        self,
        trial: int,
        query: Floats,
        gallery: Floats,
        query_labels: Labels,
        gallery_labels: Labels,
    ) -> list[Scores]:
        """One trial's plain scores and then, if there is a re-ranker, its re-ranked scores."""

        def evaluate(distances: Distances) -> Scores:
            rng = np.random.default_rng([self.seed, trial, 1])
            with task("Scoring"):
                return self.evaluator.build().evaluate(distances, query_labels, gallery_labels, rng)

        outcomes = [evaluate(squared_distances(query, gallery))]
        if self.reranker:
            with task("Re-ranking"):
                reranked = self.reranker.build().rerank(query, gallery)
            outcomes.append(evaluate(_checked(self.reranker, reranked)))
        return outcomes

    def result(self, trials: Sequence[list[Scores]], notes: list[str], **setup: Any) -> Result:
        plain, *reranked = (Result.of(outcomes) for outcomes in zip(*trials, strict=True))
        result = replace(reranked[0], before_rerank=plain) if reranked else plain
        setup |= {"evaluator": self.evaluator.text, "seed": self.seed}
        if self.reranker:
            setup["reranker"] = self.reranker.text
        return replace(result, notes=notes + result.notes, setup=setup)


def _checked(reranker: Spec, distances: Distances) -> Distances:
    def block(rows: slice) -> Floats:
        if not np.isfinite(values := distances(rows)).all():
            raise PluginError(f"The re-ranker {reranker.entry.name} returned NaN or infinity.")
        return values

    return block
