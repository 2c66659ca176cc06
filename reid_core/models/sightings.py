"""Hand tracks to a linker, and hold it to what was known of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reid_core.contracts import Floats, Links, Sightings
from reid_core.data.dataset import Indices, Sample
from reid_core.data.tracks import Visits, codes, first_rows, number_tracks, overlapping, spans
from reid_core.data.travel import Travel
from reid_core.errors import InputError, PluginError
from reid_core.recipes.plan import Spec

MAX_CROPS = 12
"""A longer track is described by this many crops, spread over its length."""
LONGEST_PAUSE_FRAMES = 3_000


@dataclass(frozen=True)
class Footage:
    """Crops, seen as tracks. The order of the crops decides the tracks' numbers."""

    samples: Sequence[Sample]

    @cached_property
    def tracks(self) -> Indices:
        return number_tracks(self.samples)

    @cached_property
    def visits(self) -> Visits:
        return Visits.of(self.samples, self.tracks)

    @cached_property
    def identities(self) -> list[str | None]:
        """For each track. An identity on one crop covers the track."""
        found: list[str | None] = [None] * len(self.visits)
        for track, sample in zip(self.tracks.tolist(), self.samples, strict=True):
            if sample.identity and found[track] not in (None, sample.identity):
                raise InputError(
                    f"Track {sample.track} has two identities, {found[track]} and "
                    f"{sample.identity}, at {sample.name}. Give each person a track of their own."
                )
            found[track] = found[track] or sample.identity
        return found

    @cached_property
    def chosen(self) -> Indices:
        """The crops that are worth describing, in order."""
        order = np.lexsort((self._frames, Visits.of(self.samples).starts, self.tracks))
        sizes, tracks = np.bincount(self.tracks), self.tracks[order]
        places = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[tracks]
        slots = tracks * MAX_CROPS + places * MAX_CROPS // sizes[tracks]
        return np.sort(order[first_rows(slots)])

    def link(self, linker: Spec, vectors: Floats, travel: Travel | None = None) -> Links:
        """`vectors` has a row for each `chosen` crop."""
        groups = codes([name or track for track, name in enumerate(self.identities)])
        settled = np.array([name is not None for name in self.identities])
        firsts = [self.samples[row] for row in first_rows(self.tracks).tolist()]
        apart = overlapping(
            self.visits,
            [sample.track for sample in firsts],
            [sample.recording for sample in firsts],
            spans(self.tracks, self._frames, LONGEST_PAUSE_FRAMES),
        )
        tracks = self.tracks[self.chosen]
        return run(linker, Sightings(vectors, tracks, self.visits, groups, settled, apart, travel))

    def names(self, people: Indices) -> list[str]:
        """For each track: its person's given name, or else a number in order of arrival."""
        known = zip(people.tolist(), self.identities, strict=True)
        names = {person: name for person, name in known if name}
        taken = set(names.values())
        free = (name for n in range(1, 2 * len(people) + 1) if (name := f"person-{n}") not in taken)
        for person in people[np.argsort(self.visits.starts, kind="stable")].tolist():
            if person not in names:
                names[person] = next(free)
        return [names[person] for person in people.tolist()]

    @cached_property
    def _frames(self) -> np.ndarray:
        return np.array([sample.frame for sample in self.samples], np.float64)


def run(linker: Spec, sightings: Sightings) -> Links:
    """The linker's answer, with people numbered from 0."""
    # What somebody said outranks what the clocks say.
    first, second = sightings.groups[sightings.apart.T]
    sightings = replace(sightings, apart=sightings.apart[first != second])
    links: Links = linker.build().link(sightings)
    if fault := broken_promise(sightings, links):
        raise PluginError(f"{linker.entry.title} {fault}.")
    people = np.unique(links.people, return_inverse=True)[1]
    return Links(people, np.asarray(links.confidences, np.float32), links.doubts)


def broken_promise(sightings: Sightings, links: Links) -> str | None:
    groups, settled = sightings.groups, sightings.settled
    people, confidences = np.asarray(links.people), np.asarray(links.confidences)
    if people.shape != groups.shape or confidences.shape != groups.shape:
        return "must give one person and one confidence for each track"
    if not ((confidences >= 0) & (confidences <= 1)).all():
        return "gave a confidence outside 0 to 1"
    if (people != people[first_rows(groups)][groups]).any():
        return "parted tracks that are known to be one person"
    if len(np.unique(people[settled])) < len(np.unique(groups[settled])):
        return "joined two known people"
    if (people[sightings.apart[:, 0]] == people[sightings.apart[:, 1]]).any():
        return "joined tracks that are known to be different people"
    return None
