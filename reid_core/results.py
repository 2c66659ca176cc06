"""What the verbs return."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from reid_core.contracts import Scores
from reid_core.data.dataset import Box, Indices

_HEADINGS = {"map": "mAP", "map_trapezoid": "mAP (trapezoid)", "minp": "mINP"}
_HEADINGS |= {"bcubed_f": "B-cubed F", "pairwise_f": "pairwise F", "idf1": "IDF1"}


def heading(figure: str) -> str:
    """A figure's name as the field writes it."""
    return _HEADINGS.get(figure, figure.replace("rank", "rank-").replace("_", " "))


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
    before_rerank: Result | None = None
    before_times: Result | None = field(default=None, kw_only=True)
    setup: dict[str, Any] = field(default_factory=dict)
    """What was run: the data, protocol, resolved recipe, seed and versions."""
    seconds: float = field(default=0.0, compare=False)
    """How long fitting, embedding and scoring took."""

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

    def stages(self, name: str = "") -> dict[str, Result]:
        """The scores after each stage, under titles for the rows of a table."""
        prefix = f"{name}, " if name else ""
        if self.before_times:
            earlier = self.before_times.stages(name)
            if len(earlier) == 1:
                earlier = {f"{prefix}plain": self.before_times}
            return earlier | {f"{prefix}with times": self}
        if not self.before_rerank:
            return {name or "score": self}
        return {f"{prefix}plain": self.before_rerank, f"{prefix}re-ranked": self}

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        before = {"before_rerank": self.before_rerank, "before_times": self.before_times}
        return {
            **self.scores,
            "std": self.std,
            "trials": self.trials,
            "queries": self.queries,
            "skipped_queries": self.skipped_queries,
            **{key: {**each.scores, "std": each.std} for key, each in before.items() if each},
            "notes": self.notes,
            **self.setup,
            **self.curves,
        }


@dataclass(frozen=True)
class Match:
    """One gallery image."""

    identity: str
    path: str
    distance: float
    camera: str | None
    box: Box | None
    id: int


@dataclass(frozen=True)
class Answer:
    """What a search found for one picture, box or track."""

    query: str
    identity: str | None
    """None if nobody is near enough to be named, or if the model is not calibrated."""
    matches: list[Match]
    threshold: float | None
    """The distance under which a person is named."""
    valid: bool
    """False for a box that covers no pixel."""
    images: int
    """How many crops were pooled."""
    box: Box | None
    track: str | None
    reason: str | None = None
    """Why there is no threshold."""


@dataclass(frozen=True)
class Difference:
    """How much one recipe's figure exceeds another's, with a 95% confidence interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    results: dict[str, Result]
    """By recipe. Their `seconds` leave out the extraction that they share."""
    differences: dict[str, dict[str, Difference]] = field(default_factory=dict)
    """For each recipe but the first: its `rank1` and `map` less the first's."""

    def to_dict(self) -> list[dict[str, Any]]:
        """The list that `--json` prints."""
        return [
            {
                "name": name,
                **result.to_dict(),
                "seconds": result.seconds,
                "difference": {k: asdict(d) for k, d in self.differences.get(name, {}).items()},
            }
            for name, result in self.results.items()
        ]


def paired_difference(
    ours: Sequence[Scores], theirs: Sequence[Scores], people: Sequence[Indices]
) -> dict[str, Difference]:
    """Compare two recipes ranking by ranking. `people` has each trial's query identities.

    Random trials reuse the same people, so the person, not the trial or the query, is the
    independent unit.
    """
    from scipy.special import stdtrit

    if "query" not in ours[0].rankings:
        return {}
    owners = [who[trial.rankings["query"]] for who, trial in zip(people, ours, strict=True)]
    person = np.unique(np.concatenate(owners), return_inverse=True)[1]
    weights = np.concatenate([np.full(len(who), 1 / len(who) / len(owners)) for who in owners])
    count, differences = person.max() + 1, {}
    for name in (name for name in ours[0].rankings if name != "query" and count > 1):
        pairs = zip(ours, theirs, strict=True)
        gains = np.concatenate([a.rankings[name] - b.rankings[name] for a, b in pairs])
        mean = float(weights @ gains)
        residuals = np.bincount(person, weights * (gains - mean))
        margin = float(
            stdtrit(count - 1, 0.975) * (residuals @ residuals * count / (count - 1)) ** 0.5
        )
        differences[name] = Difference(mean, mean - margin, mean + margin)
    return differences
