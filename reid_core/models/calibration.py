"""Known strangers, who show how near a stranger comes to any given gallery.

The share of strangers wrongly named depends on the gallery's size, on how many images each person
has there, and on who they are. So nothing is extrapolated: a model keeps the embeddings of people
whom it was not fitted on, and they are searched against the real gallery.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.engine.extractor import Extractor
from reid_core.errors import InputError
from reid_core.models.pipeline import Fitted
from reid_core.toolkit.distances import rough_distances
from reid_core.toolkit.parallel import parallel_map, runs

MIN_PEOPLE, MIN_IMAGES = 5, 20
"""Fewer images could not vouch for the default false match rate."""
MAX_EACH = 20
COPY = 1e-3
"""An image this much nearer than the same person's usually are is the very same image."""


@dataclass(frozen=True)
class Calibration:
    embeddings: Floats
    """Single images, grouped by person, and then their pools: one for each person and camera."""
    people: Indices
    singles: int
    names: list[str]
    """A digest of each person's name, so that they are known if they are enrolled."""
    same_person: float
    """The usual distance from an image to the nearest other one of its person."""

    @classmethod
    def measure(cls, fitted: Fitted, extractor: Extractor, rows: Indices) -> Self:
        rows = np.random.default_rng(0).permutation(rows)
        identities = Labels.of([extractor.samples[row] for row in rows]).identities
        chosen = [rows[identities == person][:MAX_EACH] for person in range(identities.max() + 1)]
        rows = np.concatenate(chosen)
        labels = Labels.of([extractor.samples[row] for row in rows])
        order = np.lexsort((labels.cameras, labels.identities))
        rows, labels = rows[order], labels[order]
        starts = np.flatnonzero(
            np.diff(labels.identities, prepend=-2) | np.diff(labels.cameras, prepend=-2)
        )
        singles = fitted.embed(extractor, rows)
        pools = fitted.embed(extractor, rows, np.diff(starts, append=len(rows)))

        distances = rough_distances(singles, singles)
        distances[
            (labels.identities[:, None] != labels.identities) | np.eye(len(rows), dtype=bool)
        ] = np.inf
        return cls(
            np.vstack([singles, pools]),
            np.r_[labels.identities, labels.identities[starts]],
            len(rows),
            [_digest(str(extractor.samples[own[0]].identity)) for own in chosen],
            float(np.median(distances.min(axis=1))),
        )

    def nearest_other(self, gallery: Floats, identities: Sequence[str]) -> Floats:
        """Each stranger's distance to the nearest gallery image of somebody else.

        A stranger may have been enrolled. That is known by the name, by a shared image, or by most
        of their images being as near as one person's images are to each other.
        """
        names, codes = np.unique(np.array(identities, object), return_inverse=True)
        order = codes.argsort(kind="stable")
        edges = np.r_[codes[order].searchsorted(np.arange(len(names))), len(codes)]
        first_images = np.flatnonzero(np.diff(self.people[: self.singles], prepend=-1))
        images = np.diff(first_images, append=self.singles)[:, None]
        own_names = np.array(self.names)[:, None]

        def nearest(run: slice) -> Floats:
            closest = np.full((len(self.embeddings), run.stop - run.start), np.inf, np.float32)
            members = order[edges[run.start] : edges[run.stop]]
            for piece in (members[part] for part in runs(len(members), 4096)):
                present, starts = np.unique(codes[piece] - run.start, return_index=True)
                found = np.minimum.reduceat(
                    rough_distances(self.embeddings, gallery[piece]), starts, 1
                )
                closest[:, present] = np.minimum(closest[:, present], found)
            singles = closest[: self.singles]
            same = own_names == [_digest(name) for name in names[run]]
            same |= np.minimum.reduceat(singles, first_images) <= COPY * self.same_person
            same |= (
                2 * np.add.reduceat(singles <= self.same_person, first_images, dtype=int) > images
            )
            closest[same[self.people]] = np.inf
            return closest.min(axis=1)

        found = parallel_map(nearest, runs(len(names), 512))
        return np.min([np.full(len(self.embeddings), np.inf, np.float32), *found], axis=0)

    def without(self, names: Sequence[str], vectors: Floats) -> Calibration | None:
        """Less the strangers who have one of these names or images. None if too few are left."""
        gone = np.isin(self.names, [_digest(name) for name in names])
        for run in runs(len(vectors), 4096):
            nearest = rough_distances(self.embeddings, vectors[run]).min(axis=1)
            gone[self.people[nearest <= COPY * self.same_person]] = True
        if not gone.any():
            return self
        if (~gone).sum() < MIN_PEOPLE:
            return None
        rows = ~gone[self.people]
        return replace(
            self,
            embeddings=self.embeddings[rows],
            people=np.unique(self.people[rows], return_inverse=True)[1],
            singles=int(rows[: self.singles].sum()),
            names=list(compress(self.names, ~gone)),
        )

    def threshold(self, nearest_other: Floats, rate: float, pooled: bool) -> float:
        """A distance that a new stranger gets under with a probability of at most `rate`."""
        if rate * (self.singles + 1) < 1:
            raise InputError(
                f"The model was calibrated on {self.singles:,} images, which cannot vouch for a "
                f"false match rate under {1 / (self.singles + 1):.2%}. "
                "Raise it, or fit on more people."
            )

        single, pools = (
            _cautious_quantile(nearest_other[part], self.people[part], rate)
            for part in (slice(self.singles), slice(self.singles, None))
        )
        return min(single, pools) if pooled else single


def _cautious_quantile(distances: Floats, people: Indices, rate: float) -> float:
    """One standard error low. Errors come a person at a time, and there are few people."""
    people, distances = people[np.isfinite(distances)], distances[np.isfinite(distances)]
    if not len(distances):
        return 0.0
    ordered = np.sort(distances)

    def quantile(share: float) -> float:
        return float(ordered[max(0, int(share * (len(ordered) + 1)) - 1)])

    excess = np.bincount(people, (distances <= quantile(rate)) - rate)
    return quantile(max(rate / 2, rate - float(np.linalg.norm(excess)) / len(distances)))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
