"""Known strangers, who show how near a stranger comes to any given gallery.

The share of strangers wrongly named depends on the gallery's size, on how many images each person
has there, and on who they are. So nothing is extrapolated: a model keeps the embeddings of people
whom it was not fitted on, and they are searched against the real gallery.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import compress, cycle, product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices, Sample
from reid_core.data.pictures import Picture
from reid_core.data.times import plain_time, to_seconds
from reid_core.engine.extractor import Extractor
from reid_core.models.conditions import CONDITIONS, Condition, degraded
from reid_core.models.pipeline import Fitted
from reid_core.toolkit.distances import rough_distances
from reid_core.toolkit.parallel import runs

MIN_PEOPLE, MIN_IMAGES = 5, 20
"""Fewer images could not vouch for the default false match rate."""
MAX_EACH = 20
COPY = 1e-3
"""An image this much nearer than the same person's usually are is the very same image."""
NEAR_COPY = 0.25
"""One that is this much nearer is a copy saved again, or the next frame."""
POOR_EACH, MIN_POOR = 3, 60
"""How many poor copies are made in each condition: for each person, and at least in all."""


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
    poor: Floats | None = None
    """Poor copies of their images, shaped (conditions, copies, width). Format 1 has none."""
    poor_people: Indices | None = None
    earliest: list[float | str | None] | None = None
    """When each person's first image was taken, so that they can expire."""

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

        is_own = (labels.identities[:, None] == labels.identities) & ~np.eye(len(rows), dtype=bool)
        nearest_own = np.where(is_own, rough_distances(singles, singles), np.inf).min(axis=1)
        copies = max(MIN_POOR, POOR_EACH * len(chosen))
        poor_people = np.arange(copies) % len(chosen)
        people = [[extractor.samples[row] for row in own] for own in chosen]
        return cls(
            np.vstack([singles, pools]),
            np.r_[labels.identities, labels.identities[starts]],
            len(rows),
            [_digest(str(own[0].identity)) for own in people],
            float(np.median(nearest_own)),
            _embed_poor_copies(fitted, people, poor_people),
            poor_people,
            [_earliest(own) for own in people],
        )

    @cached_property
    def probes(self) -> tuple[Floats, Indices]:
        """Every embedding and its person: the singles, the pools, and then the poor copies."""
        if self.poor is None or self.poor_people is None:
            return self.embeddings, self.people
        people = np.r_[self.people, np.tile(self.poor_people, len(self.poor))]
        return np.vstack([self.embeddings, *self.poor]), people

    def named(self, names: Sequence[str]) -> tuple[Indices, Indices]:
        """The strangers who have one of these names, and the places of those names."""
        known = {name: stranger for stranger, name in enumerate(self.names)}
        strangers = np.array([known.get(_digest(name), -1) for name in names], np.int64)
        return strangers[strangers >= 0], np.flatnonzero(strangers >= 0)

    def shown(self, vectors: Floats, within: float = NEAR_COPY) -> tuple[Indices, Indices]:
        """The strangers who have one of these images, and the places of those images."""
        distances = rough_distances(self.embeddings[: self.singles], vectors)
        rows, places = np.nonzero(distances <= within * self.same_person)
        return self.people[rows], places

    def without(
        self, names: Sequence[str], vectors: Floats | None, expired: Sequence[int] = ()
    ) -> Calibration | None:
        """Less these strangers, and those with these names or images. None if too few are left."""
        kept = np.ones(len(self.names), bool)
        kept[[*expired, *self.named(names)[0]]] = False
        if vectors is not None:
            for run in runs(len(vectors), 4096):
                kept[self.shown(vectors[run], COPY)[0]] = False
        if kept.all():
            return self
        rows, numbers = kept[self.people], np.cumsum(kept) - 1
        singles = int(rows[: self.singles].sum())
        if kept.sum() < MIN_PEOPLE or singles < MIN_IMAGES:
            return None
        rest = replace(
            self,
            embeddings=self.embeddings[rows],
            people=numbers[self.people[rows]],
            singles=singles,
            names=list(compress(self.names, kept)),
            earliest=self.earliest and list(compress(self.earliest, kept)),
        )
        if self.poor is None or self.poor_people is None:
            return rest
        copies = kept[self.poor_people]
        owners = numbers[self.poor_people[copies]]
        return replace(rest, poor=self.poor[:, copies], poor_people=owners)


def _embed_poor_copies(fitted: Fitted, people: list[list[Sample]], owners: Indices) -> Floats:
    """Each person's images take turns."""

    def pixels(sample: Sample, condition: Condition, seed: int) -> NDArray[np.uint8]:
        return degraded(crop_of(sample), condition, seed)

    @cache  # Once, since a crop may cost the decoding of a whole frame.
    def crop_of(sample: Sample) -> Image.Image:
        crop = Picture(sample).crop()
        crop.thumbnail((256, 256))
        return crop

    turns, copies = [cycle(own) for own in people], []
    for seed, (condition, owner) in enumerate(product(CONDITIONS, owners)):
        sample = next(turns[owner])
        copies.append(Sample(sample.name, pixels=partial(pixels, sample, condition, seed)))
    embedded = fitted.embed(Extractor(copies, fitted.stages), np.arange(len(copies)))
    return embedded.reshape(len(CONDITIONS), len(owners), -1)


def _earliest(samples: Sequence[Sample]) -> float | str | None:
    times = (sample.time for sample in samples if sample.time is not None)
    return plain_time(min(times, key=to_seconds, default=None))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
