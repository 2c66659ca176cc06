"""Scores, averaged over trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from reid_core.contracts import Scores


@dataclass(frozen=True)
class Result:
    scores: dict[str, float]
    """The evaluator's figures in percent, averaged over trials: `rank1`, `map` and so on."""
    std: dict[str, float]
    """Each figure's standard deviation between trials; zero for one trial."""
    curves: dict[str, list[float]]
    """Such as `cmc`, whose first entry is rank 1."""
    trials: int
    queries: int
    """How many were scored, summed over trials."""
    skipped_queries: int
    """How many more had no possible match, summed over trials."""
    notes: list[str]
    """What a reader must know to interpret the scores."""
    before_rerank: "Result | None" = None
    setup: dict[str, Any] = field(default_factory=dict)
    """What was run: the data, protocol, resolved recipe, seed and versions."""

    @classmethod
    def of(cls, trials: Sequence[Scores]) -> Self:
        figures = {name: [trial.figures[name] for trial in trials] for name in trials[0].figures}
        curves = {name: [trial.curves[name] for trial in trials] for name in trials[0].curves}
        freedom = min(1, len(trials) - 1)
        return cls(
            scores={name: float(np.mean(values)) for name, values in figures.items()},
            std={name: float(np.std(values, ddof=freedom)) for name, values in figures.items()},
            curves={name: np.mean(values, axis=0).tolist() for name, values in curves.items()},
            trials=len(trials),
            queries=sum(int(trial.queries) for trial in trials),
            skipped_queries=sum(int(trial.skipped_queries) for trial in trials),
            notes=list(dict.fromkeys(note for trial in trials for note in trial.notes)),
        )

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        before = self.before_rerank
        return {
            **self.scores,
            "std": self.std,
            "trials": self.trials,
            "queries": self.queries,
            "skipped_queries": self.skipped_queries,
            **({"before_rerank": {**before.scores, "std": before.std}} if before else {}),
            "notes": self.notes,
            **self.setup,
            **self.curves,
        }
