"""What the verbs return."""

import html
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from reid_core.contracts import Scores
from reid_core.data.dataset import Box, Indices
from reid_core.recipes.grammar import parse_value

_HEADINGS = {"map": "mAP", "map_trapezoid": "mAP (trapezoid)", "minp": "mINP"}
_HEADINGS |= {"bcubed_f": "B-cubed F", "pairwise_f": "pairwise F", "idf1": "IDF1"}
OPTIMISTIC = (
    "The sweep is scored on test identities, so a setting picked from it has an optimistic score."
)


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

    def rows(self) -> list[dict[str, Any]]:
        """A record for each stage, as `pandas.DataFrame` takes them."""
        return [
            {"stage": title, **stage.scores, **{f"{k}_std": v for k, v in stage.std.items()}}
            for title, stage in self.stages().items()
        ]

    def table(self) -> list[list[str]]:
        """The scores as text, under a row of headings."""
        rows = [["%", *map(heading, self.scores)]]
        for title, stage in self.stages().items():
            rows.append([title, *(f"{value:.2f}" for value in stage.scores.values())])
            if stage.trials > 1:
                rows.append(["  std", *(f"{value:.2f}" for value in stage.std.values())])
        return rows

    def _repr_html_(self) -> str:
        return _html(self.setup.get("protocol", ""), self.table(), self.notes)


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
class Cell:
    """One method on one data set."""

    data: str
    method: str
    settings: dict[str, str] = field(default_factory=dict)
    """The swept ones."""
    result: Result | None = None
    """Its `seconds` leave out the extraction that cells share."""
    differences: dict[str, Difference] = field(default_factory=dict)
    """Its `rank1` and `map`, less those of the first method on the same data."""
    error: str | None = None
    """Why there is no result."""

    @property
    def name(self) -> str:
        return ", ".join([self.method, *(f"{key}={value}" for key, value in self.settings.items())])

    def to_dict(self) -> dict[str, Any]:
        about = {"name": self.name, "source": self.data, "settings": self.settings}
        if not self.result:
            return about | {"error": self.error}
        gaps = {name: asdict(gap) for name, gap in self.differences.items()}
        return about | self.result.to_dict() | {"seconds": self.result.seconds, "difference": gaps}


@dataclass(frozen=True)
class Comparison:
    cells: list[Cell]

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls([Cell(result.setup.get("dataset", ""), "score", result=result)])

    @property
    def results(self) -> dict[str, Result]:
        """By name, which begins with "DATA: " if there are several data sets."""
        return {name: cell.result for name, cell in self._named().items() if cell.result}

    @property
    def differences(self) -> dict[str, dict[str, Difference]]:
        """For each result but the first on its data set."""
        baseline = self.cells[0].name
        named = self._named().items()
        return {name: c.differences for name, c in named if c.result and c.name != baseline}

    @property
    def failures(self) -> list[Cell]:
        return [cell for cell in self.cells if not cell.result]

    @property
    def figures(self) -> list[str]:
        """The scores that a table shows."""
        names = list(dict.fromkeys(name for r in self.results.values() for name in r.scores))
        return [name for name in names if name in ("rank1", "map")] or names

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for r in self.results.values() for note in r.notes))

    def by_data(self) -> dict[str, Comparison]:
        sets = dict.fromkeys(cell.data for cell in self.cells)
        return {data: Comparison([c for c in self.cells if c.data == data]) for data in sets}

    def to_dict(self) -> list[dict[str, Any]]:
        """The list that `--json` prints."""
        return [cell.to_dict() for cell in self.cells]

    def rows(self) -> list[dict[str, Any]]:
        """A record for each cell, as `pandas.DataFrame` takes them. Each has every key."""
        swept = dict.fromkeys(key for cell in self.cells for key in cell.settings)
        rows = []
        for cell in self.cells:
            row: dict[str, Any] = {"data": cell.data, "method": cell.method, **swept}
            row |= {key: _plain(value) for key, value in cell.settings.items()}
            if result := cell.result:
                row |= {key: value for key, value in result.rows()[-1].items() if key != "stage"}
                row |= {"trials": result.trials, "width": result.setup.get("width")}
                row |= {"seconds": result.seconds, "protocol": result.setup.get("protocol")}
                row["notes"] = " ".join(result.notes)
            for name, gap in cell.differences.items():
                row |= {f"{name}_difference_{part}": value for part, value in asdict(gap).items()}
            rows.append(row | {"error": cell.error})
        keys = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
        return [keys | row for row in rows]

    def table(self) -> list[list[str]]:
        """The scores as text, under a row of headings."""
        figures = self.figures
        titles = [title for name in figures for title in (heading(name), "difference (95%)")]
        rows = [["recipe", *titles, "width", "seconds"]]
        for name, cell in self._named().items():
            for title, stage in cell.result.stages(name).items() if cell.result else ():
                is_last, row = stage is cell.result, [title]
                for figure in figures:
                    gap = cell.differences.get(figure) if is_last else None
                    row.append(f"{stage.scores[figure]:.2f}" if figure in stage.scores else "")
                    row.append(f"{gap.mean:+.2f} [{gap.low:+.2f}, {gap.high:+.2f}]" if gap else "")
                costs = [f"{stage.setup['width']:,}", f"{stage.seconds:.1f}"] if is_last else []
                rows.append(row + (costs or ["", ""]))
            if not cell.result:
                rows.append([name, "failed", *[""] * (len(titles) + 1)])
        return rows

    def _named(self) -> dict[str, Cell]:
        is_grid = len({cell.data for cell in self.cells}) > 1
        return {f"{cell.data}: {cell.name}" if is_grid else cell.name: cell for cell in self.cells}

    def _repr_html_(self) -> str:
        return "".join(
            _html(data, part.table(), part.notes + [f"{c.name}: {c.error}" for c in part.failures])
            for data, part in self.by_data().items()
        )


def _plain(setting: str) -> object:
    value = parse_value(setting)
    return setting if isinstance(value, list) else value


def _html(caption: str, rows: list[list[str]], notes: list[str]) -> str:
    def tags(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tags('td' if n else 'th', row)}</tr>" for n, row in enumerate(rows))
    return f"<table>{tags('caption', [caption])}{body}</table>{tags('p', notes)}"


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
        error = (residuals @ residuals * count / (count - 1)) ** 0.5
        margin = float(stdtrit(count - 1, 0.975) * error)
        differences[name] = Difference(mean, mean - margin, mean + margin)
    return differences
