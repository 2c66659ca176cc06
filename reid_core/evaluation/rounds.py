"""From a data set to rounds: who trains, who asks and who is searched, whatever the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reid_core.contracts import Labels
from reid_core.data.dataset import Dataset, Indices, Sample, Trial
from reid_core.data.pooling import pool_queries
from reid_core.data.trials import make_trials
from reid_core.errors import InputError
from reid_core.evaluation.copies import label_by_content, notes_on_copies
from reid_core.sources.screening import screen

MAX_TRIALS = 1_000


@dataclass(frozen=True)
class Rules:
    """The user's choices that are the same for every method. `evaluate` describes them."""

    evaluator: str | None = None
    multi_query: bool = False
    trials: int | None = None
    seed: int = 0
    skip_unreadable: bool = False
    no_labels: bool = False
    times: bool = False

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError("The seed must be 0 or more.")
        if self.trials is not None and not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"The number of trials must be from 1 to {MAX_TRIALS:,}.")


@dataclass(frozen=True)
class Round:
    """All that a trial needs besides the features, so that another machine can run it."""

    number: int
    trial: Trial
    pools: list[Indices] | None
    query_labels: Labels
    gallery_labels: Labels
    digests: Mapping[int, bytes]
    """Of the training images, if they are to be labelled by linking."""

    @property
    def asked(self) -> Indices:
        return np.concatenate(self.pools) if self.pools else self.trial.query

    @property
    def tested(self) -> Indices:
        return np.union1d(self.asked, self.trial.gallery)


@dataclass(frozen=True)
class Schedule:
    samples: Sequence[Sample]
    """The data set's, and then any extra views for multi-query."""
    labels: Labels
    rounds: list[Round]
    protocol: str
    notes: list[str]
    unreadable: int


def draw_up(dataset: Dataset, rules: Rules) -> Schedule:
    """Screen the pictures, find the copies, split the trials and pool their queries."""
    if rules.times and not any(s.time is not None and s.camera for s in dataset.samples):
        raise InputError("--times needs a camera and a time for each crop, as a manifest gives.")
    extra = dataset.query_views() if rules.multi_query and dataset.query_views else ()
    samples = [*dataset.samples, *extra]
    screening = screen(samples, rules.skip_unreadable, digests=True)
    digests = [screening.digests.get(row) for row in range(len(samples))]
    labels = label_by_content(samples, digests)
    trials, protocol, notes = make_trials(dataset, rules.trials, rules.seed, screening.unusable)
    views = screening.usable(np.arange(len(dataset.samples), len(samples)))
    rounds = []
    for number, drawn in enumerate(trials):
        trial, pools = drawn, None
        if rules.multi_query:
            trial, pools = pool_queries(
                drawn, views, labels.identities, labels.cameras, labels.images
            )
        own = {row: screening.digests[row] for row in trial.train.tolist() if rules.no_labels}
        rounds.append(Round(number, trial, pools, labels[trial.query], labels[trial.gallery], own))
    protocol += "; multi-query" if rules.multi_query else ""
    protocol += "; training identities hidden" if rules.no_labels else ""
    copies = notes_on_copies(dataset.samples, digests[: len(dataset.samples)])
    notes = screening.notes + notes + copies
    return Schedule(samples, labels, rounds, protocol, notes, len(screening.unreadable))
