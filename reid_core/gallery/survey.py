"""Search a gallery for people who are not in it, and keep the result current as it changes.

The probes are the model's known strangers and a sample of the gallery's own images. Each looks for
the nearest image of somebody else. After a change only the people who changed are searched again,
which gives what a survey from scratch would.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.gallery import vectors
from reid_core.gallery.gallery_file import AMONG, LABELLED, GalleryFile, listed
from reid_core.models.calibration import Calibration
from reid_core.toolkit.distances import rough_distances
from reid_core.toolkit.parallel import runs
from reid_core.toolkit.progress import task

SAMPLE, SAMPLE_EACH = 384, 8
"""How many of the gallery's images are probes: in all, and of one person."""
_CANDIDATES, _TILE = 20_000, 1024
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Sampled:
    """Some of a gallery's images. Their digests choose them, so the order of adds does not."""

    ids: Indices
    people: Indices
    cameras: NDArray[np.object_]
    vectors: Floats

    @classmethod
    def of(cls, file: GalleryFile) -> Self:
        chosen, taken = [], Counter[int]()
        query = f"SELECT images.id, person, camera {LABELLED} ORDER BY digest LIMIT ?"
        for image, person, camera in file.run(query, _CANDIDATES):
            taken[person] += 1
            if taken[person] <= SAMPLE_EACH:
                chosen.append((image, person, camera))
            if len(chosen) == SAMPLE:
                break
        images, people, cameras = zip(*sorted(chosen), strict=True)
        ids, embedded = vectors.of_images(file, list(images), vectors.width_of(file))
        return cls(ids, np.array(people), np.array(cameras, object), embedded)


@dataclass(frozen=True)
class Survey:
    revision: Indices
    """The gallery's, alone in an array."""
    probes: Indices
    """Negative numbers for the calibration's probes, in order, and then the sample's image ids."""
    distances: Floats
    """From each probe to the nearest image of somebody else. It is infinite if there is none."""
    nearest: Indices
    """Whose image that is."""
    enrolled: Indices
    """Rows of a known stranger and a person of the gallery who has their name or their image."""

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(vars(self))

    @classmethod
    def stored_in(cls, file: GalleryFile) -> Self | None:
        """Erasing anything, or storing another model, discards it."""
        content = file.fact("survey")
        return cls(**safetensors.numpy.load(content)) if content else None


def survey(
    file: GalleryFile, calibration: Calibration, sample: Sampled, earlier: Survey | None
) -> Survey:
    """An `earlier` one must be of the same model and embeddings."""
    since = int(earlier.revision[0]) if earlier else -1
    if earlier and since == file.revision:
        return earlier
    known, strangers = calibration.probes
    probes, embedded = np.r_[-len(known) : 0, sample.ids], np.vstack([known, sample.vectors])
    own = len(calibration.names) + np.arange(len(sample.ids))
    owners = np.r_[strangers, own]

    def unchanged(people: Indices) -> NDArray[np.bool_]:
        query = f"SELECT id FROM people WHERE revision <= ? AND id {AMONG}"
        return np.isin(people, file.column(query, since, listed(np.unique(people))))

    enrolled = _enrolled(file, calibration, since)
    if earlier:
        enrolled = np.vstack([enrolled, earlier.enrolled[unchanged(earlier.enrolled[:, 1])]])
    barred = np.vstack([enrolled, np.c_[own, sample.people]])
    distances, nearest = _nearest(_tiles(file, since), embedded, owners, barred)
    if earlier:
        _, now, then = np.intersect1d(probes, earlier.probes, return_indices=True)
        before, whose = earlier.distances[then], earlier.nearest[then]
        stands, settled = unchanged(whose), np.zeros(len(probes), bool)
        # Nobody who is unchanged is nearer than the former nearest was.
        settled[now] = stands | (distances[now] <= before * (1 + _ROUNDING))
        kept = stands & (before < distances[now])
        distances[now[kept]], nearest[now[kept]] = before[kept], whose[kept]
        if (lost := ~settled).any():
            found = _nearest(_tiles(file, -1), embedded[lost], owners[lost], barred)
            distances[lost], nearest[lost] = found
    return Survey(np.array([file.revision]), probes, distances, nearest, enrolled)


def _tiles(file: GalleryFile, since: int) -> Iterator[tuple[Indices, Floats]]:
    """The people and the embeddings of the images of everyone who changed after a revision."""
    rows = file.run(
        # In this order, so that SQLite reads no image of anybody else.
        """SELECT images.id, person FROM people CROSS JOIN tracks ON person = people.id
        CROSS JOIN images ON track = tracks.id WHERE revision > ?""",
        since,
    ).fetchall()
    images, people = np.array(sorted(rows), np.int64).reshape(-1, 2).T
    width = vectors.width_of(file)
    with task("Setting thresholds", len(images)) as advance:
        for run in runs(len(images), _TILE):
            yield people[run], vectors.of_images(file, images[run], width)[1]
            advance(run.stop - run.start)


def _enrolled(file: GalleryFile, calibration: Calibration, since: int) -> Indices:
    rows = file.run("SELECT id, name FROM people WHERE revision > ?", since).fetchall()
    strangers, places = calibration.named([name for _, name in rows])
    pairs = [np.c_[strangers, np.array([rows[place][0] for place in places], np.int64)]]
    for people, embedded in _tiles(file, since):
        strangers, places = calibration.shown(embedded)
        pairs.append(np.unique(np.c_[strangers, people[places]], axis=0))
    return np.unique(np.vstack(pairs), axis=0)


def _nearest(
    tiles: Iterator[tuple[Indices, Floats]], probes: Floats, owners: Indices, barred: Indices
) -> tuple[Floats, Indices]:
    """Each probe's least distance and its person, but for the `barred` owners and people."""
    least, whose = np.full(len(probes), np.inf, np.float32), np.zeros(len(probes), np.int64)
    for people, embedded in tiles:
        distances = rough_distances(probes, embedded)
        for owner, person in barred[np.isin(barred[:, 1], people)]:
            distances[np.ix_(owners == owner, people == person)] = np.inf
        best = distances.argmin(axis=1)
        found = distances[np.arange(len(probes)), best].clip(0)
        nearer = found < least
        least[nearer], whose[nearer] = found[nearer], people[best[nearer]]
    return least, whose
