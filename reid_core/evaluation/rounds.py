"""From a data set to rounds: who trains, who asks and who is searched, whatever the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reid_core.contracts import Labels
from reid_core.data.dataset import Dataset, Indices, Sample, Trial
from reid_core.data.pooling import pool_queries, pool_tracks
from reid_core.data.trials import make_trials, rows_where, training_rows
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
    adapt: bool = False

    @property
    def hides_labels(self) -> bool:
        return self.no_labels or self.adapt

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
    query_pools: list[Indices]
    """The rows that each query pools. Empty if nothing is pooled."""
    gallery_pools: list[Indices]
    query_labels: Labels
    gallery_labels: Labels
    digests: Mapping[int, bytes]
    """Of those training images that are to be labelled by linking."""

    @property
    def tested(self) -> Indices:
        asked = self.query_pools or [self.trial.query]
        searched = self.gallery_pools or [self.trial.gallery]
        return np.unique(np.concatenate([*asked, *searched]))


@dataclass(frozen=True)
class Schedule:
    samples: Sequence[Sample]
    """The data set's, then any extra views for multi-query, and then any that are borrowed."""
    digests: Sequence[bytes | None]
    labels: Labels
    rounds: list[Round]
    protocol: str
    notes: list[str]
    unreadable: int


def borrow(source: Dataset) -> list[Sample]:
    """Another data set's training images, whose people, cameras and clocks are not ours."""

    def foreign(name: str | None) -> str | None:
        return name and f"borrowed {name}"

    samples = (source.samples[row] for row in training_rows(source).tolist())
    borrowed = [
        replace(
            sample,
            identity=foreign(sample.identity),
            camera=foreign(sample.camera),
            track=foreign(sample.track),
            time=None,
        )
        for sample in samples
        if sample.identity
    ]
    if not borrowed:
        raise InputError("--train-on needs identities, and no training image there has one.")
    return borrowed


def draw_up(dataset: Dataset, rules: Rules, borrowed: Sequence[Sample] = ()) -> Schedule:
    """Screen the pictures, find the copies, split the trials, and pool what counts as one.

    `borrowed` images train in place of the data set's own or, to adapt, beside them.
    """
    if rules.times and not any(s.time is not None and s.camera for s in dataset.samples):
        raise InputError("--times needs a camera and a time for each crop, as a manifest gives.")
    extra = dataset.query_views() if rules.multi_query and dataset.query_views else ()
    samples = [*dataset.samples, *extra, *borrowed]
    screening = screen(samples, rules.skip_unreadable, digests=True)
    digests = [screening.digests.get(row) for row in range(len(samples))]
    labels = label_by_content(samples, digests)
    starts = np.cumsum([len(dataset.samples), len(extra)])
    _, views, lent = map(screening.usable, np.split(np.arange(len(samples)), starts))
    spare = rows_where(dataset.samples, lambda s: not s.identity and s.split == "train")
    trials, protocol, notes = make_trials(
        dataset,
        rules.trials,
        rules.seed,
        screening.unusable,
        set(screening.usable(spare).tolist()) if rules.hides_labels else (),
    )
    rounds = []
    for number, drawn in enumerate(trials):
        trial, asked, searched = _pooled(drawn, dataset, rules, labels, views)
        own = {row: screening.digests[row] for row in trial.train.tolist() if rules.hides_labels}
        if borrowed:
            if rules.adapt and not own:
                raise InputError("--adapt needs pictures that are not tested. Add a train split.")
            trial = replace(trial, train=np.r_[trial.train, lent] if rules.adapt else lent)
        sides = labels[trial.query], labels[trial.gallery]
        rounds.append(Round(number, trial, asked, searched, *sides, own))
    if borrowed:
        _refuse_seen(samples, digests, lent, rounds)
    protocol += "; multi-query" if rules.multi_query else ""
    protocol += "; training identities hidden" if rules.hides_labels else ""
    copies = notes_on_copies(dataset.samples, digests[: len(dataset.samples)])
    notes = screening.notes + notes + copies
    return Schedule(samples, digests, labels, rounds, protocol, notes, len(screening.unreadable))


def _pooled(
    trial: Trial, dataset: Dataset, rules: Rules, labels: Labels, views: Indices
) -> tuple[Trial, list[Indices], list[Indices]]:
    """A trial with one row for each pool, and the pools of its queries and of its gallery."""
    query, gallery = trial.query, trial.gallery
    asked: list[Indices] = []
    searched: list[Indices] = []
    if dataset.tracklets:
        query, asked = pool_tracks(query, labels.tracks)
        gallery, searched = pool_tracks(gallery, labels.tracks)
    if rules.multi_query:
        merged, asked = pool_queries(trial, views, labels.identities, labels.cameras, labels.images)
        query = merged.query
    return Trial(trial.train, query, gallery), asked, searched


def _refuse_seen(
    samples: Sequence[Sample], digests: Sequence[bytes | None], lent: Indices, rounds: list[Round]
) -> None:
    trained = {digests[row] for row in lent.tolist()}
    tested = np.unique(np.concatenate([turn.tested for turn in rounds])).tolist()
    if seen := [samples[row].name for row in tested if digests[row] in trained]:
        raise InputError(
            f"--train-on has {len(seen):,} of the test images, such as {seen[0]}. "
            "Train on other people, or leave it out to use the data's own split."
        )
