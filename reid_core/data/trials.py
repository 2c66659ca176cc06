"""Split samples into trials."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from reid_core.data.dataset import SPLITS, Dataset, Indices, Sample, Trial
from reid_core.errors import InputError, some_of

DEFAULT_TRIALS = 10
LARGE = 5_000
"""Beyond this many images, one random trial is the default."""
JUNK = "-1"
"""Market-1501's identity for boxes that count as neither right nor wrong."""


def rows_where(samples: Sequence[Sample], test: Callable[[Sample], object]) -> Indices:
    return np.flatnonzero([bool(test(sample)) for sample in samples])


def halve_identities(
    samples: Sequence[Sample], rows: Indices, rng: np.random.Generator, train: int | None = None
) -> Trial:
    """Train on half the identities in these rows, or on `train` of them, and test on the rest.

    Every test image is both a query and in the gallery.
    """
    names, codes = np.unique([str(samples[row].identity) for row in rows], return_inverse=True)
    if len(names) < 2:
        raise InputError(
            "Scoring needs at least two identities, and four to learn a metric, "
            f"but the data has {len(names)}."
        )
    # One test identity alone would always be found, so keep two.
    count = min(len(names) // 2, len(names) - 2) if train is None else train
    trains = rng.permutation(len(names))[codes] < count
    return Trial(rows[trains], rows[~trains], rows[~trains])


def hold_out(identities: Indices, share: float, most: int, rng: np.random.Generator) -> Indices:
    """The positions of a share of the people who have several images, but of `most` at most."""
    people, counts = np.unique(identities, return_counts=True)
    eligible = rng.permutation(people[counts > 1])
    return np.flatnonzero(np.isin(identities, eligible[: min(most, int(share * len(eligible)))]))


def training_rows(dataset: Dataset) -> Indices:
    """What a model is fitted on: the train split if there is one, and else all but junk."""
    samples, trials = dataset.samples, dataset.trials
    rows = rows_where(samples, lambda sample: sample.identity != JUNK)
    if trials is not None:  # Distractors are in no trial's training set.
        drawn = (
            [trials(np.random.default_rng(n)) for n in range(64)] if callable(trials) else trials
        )
        return np.intersect1d(rows, np.concatenate([trial.train for trial in drawn]))
    if any(sample.split == "train" for sample in samples):
        return np.intersect1d(rows, rows_where(samples, lambda sample: sample.split == "train"))
    return rows


def make_trials(
    dataset: Dataset,
    count: int | None,
    seed: int,
    unusable: Collection[int] = (),
    spare: Collection[int] = (),
) -> tuple[list[Trial], str, list[str]]:
    """A data set's trials without junk images, its protocol in words, and notes for the reader.

    The `spare` rows have no identity, and train in every trial.
    """
    samples, trials, protocol = dataset.samples, dataset.trials, dataset.protocol
    notes = list(dataset.notes)
    usable = rows_where(samples, lambda sample: sample.identity not in (None, JUNK))
    usable = np.setdiff1d(usable, np.fromiter(unusable, np.int64))
    if junk := sum(sample.identity == JUNK for sample in samples):
        notes.append(f"Images with the identity {JUNK} are junk, and match nothing: {junk:,}.")
    if unlabelled := [s.path for n, s in enumerate(samples) if not (s.identity or n in spare)]:
        if len(unlabelled) + len(spare) == len(samples):
            lack = "Scoring needs identities, and no image in the data has one."
            if any(sample.track for sample in samples):
                lack += " If a box file's numbers are true identities, write mot(ids=local)."
            raise InputError(" ".join([lack, *dataset.notes]))
        notes.append(f"Images with no identity are left out: {some_of(unlabelled, 3)}.")

    if trials is None and any(sample.split for sample in samples):
        splits = np.array([sample.split or "" for sample in samples])
        trials = [Trial(*(np.flatnonzero(splits == split) for split in SPLITS))]
        protocol = protocol or "the data's own split"
    elif trials is None:
        trials = lambda rng: halve_identities(samples, usable, rng)  # noqa: E731
        protocol = protocol or "identities halved at random; each test image queries the others"

    if callable(trials):
        count = count or dataset.trial_count or (1 if len(samples) > LARGE else DEFAULT_TRIALS)
        trials = [trials(np.random.default_rng([seed, number])) for number in range(count)]
    elif count and count > len(trials):
        notes.append(f"{count} trials were asked for, but the data defines {len(trials)}.")
    trials = [_without_junk(trial, usable, unusable) for trial in trials[:count]]
    notes += _leaks(samples, trials)
    if spare:
        trials = [replace(trial, train=np.union1d(trial.train, list(spare))) for trial in trials]
    return trials, protocol, notes


def _without_junk(trial: Trial, usable: Indices, unusable: Collection[int]) -> Trial:
    """Junk queries stay, to be counted among those that have no match."""
    train, gallery = (rows[np.isin(rows, usable)] for rows in (trial.train, trial.gallery))
    query = trial.query[~np.isin(trial.query, list(unusable))]
    for name, rows in (("query", query), ("gallery", gallery)):
        if not len(rows):
            raise InputError(f"There is nothing to score: a trial has no {name} images.")
    return Trial(train, query, gallery)


def _leaks(samples: Sequence[Sample], trials: Sequence[Trial]) -> list[str]:
    shared: set[str | None] = set()
    for trial in trials:
        tested = {samples[row].identity for row in (*trial.query, *trial.gallery)}
        shared |= tested & {samples[row].identity for row in trial.train}
    if not shared:
        return []
    return [
        "Training and test data share identities, so the scores may be too high "
        f"({len(shared):,} shared: {some_of(sorted(map(str, shared)))})."
    ]
