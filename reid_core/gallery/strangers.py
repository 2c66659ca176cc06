"""What a model's known strangers show about a picture, or about a group of people."""

import math
from dataclasses import dataclass

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.models.calibration import Calibration
from reid_core.toolkit.distances import rough_distances, squared_norms

ORDINARY = 0.95
"""The share of the known strangers' own pictures that count as ordinary."""
ALIKE = 0.25
"""A poor picture has as many stand-ins as this share of one condition's copies."""
_COMPARED = 512


@dataclass(frozen=True)
class Likeness:
    """How a group of people compares with the known strangers."""

    is_away: bool
    """They are remote from all the strangers, or share a look that the strangers lack."""
    is_close: bool
    """They are nearer to each other than to the strangers."""


class Strangers:
    """What the known strangers are like, whatever the gallery."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        singles = calibration.embeddings[: calibration.singles]
        some = np.arange(0, len(singles), -(-len(singles) // _COMPARED))
        self._some, self._owners = singles[some], calibration.people[some]
        between = rough_distances(self._some, self._some)
        between[self._owners[:, None] == self._owners] = np.inf
        self._apart = float(np.median(between[np.isfinite(between)]))
        self._remoteness = mean_of_least(between, 0.02)

        # One axis for each way in which a condition moves embeddings, in ordinary deviations.
        self._centre = singles.mean(axis=0)
        poor = np.empty((0, 1, singles.shape[1])) if calibration.poor is None else calibration.poor
        axes = np.linalg.svd(poor.mean(axis=1) - self._centre, full_matrices=False)[2].T
        along = (singles - self._centre) @ axes
        variances, turn = np.linalg.eigh(along.T @ along / len(along))
        deviations = np.sqrt(variances.clip(1e-4 * self._apart + 1e-30))
        self._axes = (axes @ turn / deviations).astype(np.float32)
        self._ordinary = np.quantile(squared_norms(self._look(singles)), ORDINARY)
        embedded = calibration.probes[0]
        self._stand_ins = np.r_[some, len(calibration.embeddings) : len(embedded)]
        self._looks = self._look(embedded[self._stand_ins])
        self._copies = poor.shape[1]

    def alike(self, vector: Floats, rate: float) -> Indices | None:
        """The probes whose pictures are poor in the same way, or None for an ordinary picture.

        It is empty if there are too few of them for this rate.
        """
        look = self._look(vector)
        if look @ look <= self._ordinary:
            return None
        count = max(round(ALIKE * self._copies), math.ceil(2 / rate))
        order = squared_norms(self._looks - look).argsort()
        return self._stand_ins[order[: count if count <= self._copies else 0]]

    def compare(self, embedded: Floats, people: Indices) -> Likeness:
        """The tests allow for chance, which is large with few people on either side."""
        chance = 1 / len(np.unique(people)) + 1 / len(self.calibration.names)
        across = rough_distances(embedded, self._some)
        remoter = mean_of_least(across, 0.02).mean() - self._remoteness.mean()
        is_remote = remoter > max(0.5, 2.5 * math.sqrt(chance)) * self._remoteness.std()
        pairs = rough_distances(embedded, embedded)[people[:, None] != people]
        if not len(pairs):
            return Likeness(bool(is_remote), is_close=False)
        # Medians overlook the pairs that are one person's unlinked tracks.
        within, between = np.median(pairs), np.median(across)
        shift = between - (within + self._apart) / 2  # Of the group's centre, squared.
        is_shifted = shift > (0.03 + 0.3 * chance) * self._apart
        return Likeness(bool(is_remote or is_shifted), bool(within < 0.97 * between))

    def leads(self, people: int, each: int) -> Floats:
        """A stranger's least distance, over their median distance to the other people.

        The galleries are made of known strangers too: this many, with so many images of each.
        """
        owners = self.calibration.people[: self.calibration.singles]
        is_early = np.arange(len(owners)) - owners.searchsorted(owners) < each
        shares = []
        for number in range(max(1, len(self.calibration.names) // people)):
            rows = np.flatnonzero(is_early & (owners // people == number))
            distances = rough_distances(self._some, self.calibration.embeddings[rows])
            distances[self._owners[:, None] == owners[rows]] = np.nan
            nearest, least = owners[rows][np.nanargmin(distances, 1)], np.nanmin(distances, 1)
            distances[nearest[:, None] == owners[rows]] = np.nan
            shares.append(least / np.nanmedian(distances, axis=1).clip(1e-30))
        return np.concatenate(shares)

    def _look(self, embedded: Floats) -> Floats:
        return (embedded - self._centre) @ self._axes


def mean_of_least(distances: Floats, share: float) -> Floats:
    count = max(2, int(share * distances.shape[1]))
    return np.partition(distances, count - 1, axis=1)[:, :count].mean(axis=1)
