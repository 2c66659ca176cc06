"""How near a match must be before its person is named. `docs/thresholds.md` gives the reasons.

The threshold is the distance that the chosen share of stand-ins for strangers get under. The
stand-ins must resemble the query: the known strangers do for an ordinary picture, their poor copies
for a poor one, and the gallery's own people at a site that the model has not seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices, Sample
from reid_core.data.pictures import Picture
from reid_core.data.times import parse_time
from reid_core.errors import InputError
from reid_core.gallery import periods
from reid_core.gallery.strangers import Strangers, mean_of_least
from reid_core.gallery.survey import Sampled, Survey
from reid_core.models import conditions, model_file
from reid_core.models.calibration import COPY
from reid_core.models.model import Model
from reid_core.toolkit.distances import rough_distances, squared_norms

CROWD = 0.05
"""A picture's crowd is this share of the gallery's sample, the nearest to it."""
FEWEST_TO_COMPARE = 3
"""With fewer people, there is no rest for a match to stand out from."""


@dataclass(frozen=True)
class Claim:
    """That a query shows the person of its nearest gallery image."""

    vector: Floats
    samples: Sequence[Sample]
    """The query's usable crops. Several were pooled."""
    person: int
    camera: str | None
    match: Floats
    """That image's embedding."""


@dataclass(frozen=True)
class Verdict:
    threshold: float | None
    """The person is named if the match is nearer than this."""
    reason: str | None = None
    """Why there is no threshold."""


class Thresholds:
    """For one revision of a gallery."""

    def __init__(self, strangers: Strangers, sample: Sampled, survey: Survey) -> None:
        self.strangers, self._sample = strangers, sample
        self._calibration = strangers.calibration
        self._owners = strangers.calibration.probes[1]
        self._distances = survey.distances[: len(self._owners)]
        self._own = survey.distances[len(self._owners) :], survey.nearest[len(self._owners) :]
        self._people = len(np.unique(sample.people))
        self._likeness = strangers.compare(sample.vectors, sample.people)
        self._away_cameras: dict[str | None, bool] = {}
        self._closeness: Floats | None = None

    def judge(self, claims: Sequence[Claim], rate: float) -> list[Verdict]:
        singles, pools = self._calibration.singles, len(self._calibration.embeddings)
        if rate * (singles + 1) < 1:
            raise InputError(
                f"The model was calibrated on {singles:,} images, which cannot vouch for a "
                f"false match rate under {1 / (singles + 1):.2%}. Raise it, or fit on more people."
            )
        usual = self._cautious(slice(singles), rate)
        pooled = min(1, self._cautious(slice(singles, pools), rate) / usual) if usual else 1
        verdicts, copy = [], COPY * self._calibration.same_person
        for claim in claims:
            distance = float(np.square(claim.vector - claim.match).sum())
            limit = self._limit(claim, rate, usual)
            if isinstance(limit, str):  # The very same picture needs no stand-ins.
                verdict = Verdict(copy) if distance < copy else Verdict(None, limit)
            else:
                verdict = Verdict(max(copy, limit * (pooled if len(claim.samples) > 1 else 1)))
            # Pixels cost a decoding, so they are looked at only before somebody is named.
            if distance < (verdict.threshold or 0) and (why := self._unfit(claim, distance < copy)):
                verdict = Verdict(None, why)
            verdicts.append(verdict)
        return verdicts

    def _limit(self, claim: Claim, rate: float, usual: float) -> float | str:
        """The threshold, or why there is none."""
        limit = usual
        for_query, for_match = (self.strangers.alike(v, rate) for v in (claim.vector, claim.match))
        if for_match is not None:  # Never above the usual, in case no copy has their very flaw.
            groups = [for_match] if for_query is None else [for_match, for_query]
            if len(groups) == 2 and not len(for_match):
                return "both pictures are poor, and the model knows too few like them for this rate"
            limit = min([usual, *(self._cautious(group, rate) for group in groups if len(group))])
        elif for_query is not None and len(for_query):
            limit = _quantile(self._distances[for_query], rate)
        is_away = self._likeness.is_away
        if self._people >= (needed := math.ceil(1 / rate)):
            if is_away or self._belies(usual, rate) or self._is_camera_away(claim.camera):
                return min(limit, self._own_limit(claim, rate))
        elif is_away:
            return (
                "the gallery's pictures are unlike those that the model was fitted on. "
                f"Enrol {needed} people or more, or fit a model on this site"
            )
        elif self._people >= FEWEST_TO_COMPARE and len(self._calibration.names) >= needed:
            return min(limit, self._relative_limit(claim, rate))
        return limit

    def _belies(self, threshold: float, rate: float) -> bool:
        """Whether too many enrolled people would be taken for each other.

        One person under two names would be too, so they must also be more alike as a whole.
        """
        error = math.sqrt(rate * (1 - rate) / self._people)
        return self._likeness.is_close and bool(np.mean(self._own[0] < threshold) > rate + error)

    def _is_camera_away(self, camera: str | None) -> bool:
        if camera not in self._away_cameras:
            rows = self._sample.cameras == camera
            seen = self._sample.vectors[rows], self._sample.people[rows]
            self._away_cameras[camera] = bool(rows.any()) and self.strangers.compare(*seen).is_away
        return self._away_cameras[camera]

    def _own_limit(self, claim: Claim, rate: float) -> float:
        """Each enrolled person is a stranger to the rest.

        Distances count as a share of the distance to the crowd, so that they carry over to a query
        from another camera, which is farther from everybody.
        """
        embedded, people = self._sample.vectors, self._sample.people
        if self._closeness is None:
            distances, nearest = self._own
            others = (people[:, None] != people) & (nearest[:, None] != people)
            crowd = np.where(others, rough_distances(embedded, embedded), np.inf)
            self._closeness = distances / mean_of_least(crowd, CROWD).clip(1e-30)
        # Half a person less, since two who are each other's nearest count twice.
        share = np.quantile(self._closeness, rate - 0.5 / self._people, method="weibull")
        crowd = np.where(people != claim.person, squared_norms(embedded - claim.vector), np.inf)
        return float(share * mean_of_least(crowd[None], CROWD)[0])

    def _relative_limit(self, claim: Claim, rate: float) -> float:
        """A few people cannot show that a site is another, where everybody is closer together.

        So the match must also stand out from the other people, by more than a stranger's does.
        """
        embedded, people = self._sample.vectors, self._sample.people
        rest = np.median(squared_norms(embedded[people != claim.person] - claim.vector))
        return float(_quantile(self._leads, rate) * rest)

    @cached_property
    def _leads(self) -> Floats:
        return self.strangers.leads(self._people, -(-len(self._sample.people) // self._people))

    def _unfit(self, claim: Claim, is_copy: bool) -> str | None:
        """What the pixels say against naming anyone. A track's middle crop stands for it."""
        crop = Picture(claim.samples[len(claim.samples) // 2]).crop()
        if conditions.is_blank(crop):
            return "the picture is blank"
        if self._calibration.poor is None and not is_copy and (flaw := conditions.flaw(crop)):
            return (
                f"the picture is {flaw}, and the model is too old to allow for that. Fit it again"
            )
        return None

    def _cautious(self, probes: slice | Indices, rate: float) -> float:
        """One standard error low. Errors come a person at a time, and there are few people."""
        found = np.isfinite(self._distances[probes])
        distances, owners = self._distances[probes][found], self._owners[probes][found]
        excess = np.bincount(owners, (distances <= _quantile(distances, rate)) - rate)
        error = float(np.linalg.norm(excess)) / max(1, len(distances))
        return _quantile(distances, max(rate / 2, rate - error))


def _quantile(distances: Floats, share: float) -> float:
    """One more of these gets under it with a probability of at most `share`."""
    ordered = np.sort(distances[np.isfinite(distances)])
    return float(ordered[max(0, int(share * (len(ordered) + 1)) - 1)]) if len(ordered) else 0.0


def forget(
    model: Model,
    people: Sequence[str] = (),
    vectors: Floats | None = None,
    before: float | None = None,
) -> Model:
    """The model without the known strangers who have these names or these images, or any image
    that is dated before this Unix time.

    It keeps its id. If it knew none of them, it is the very same object.
    """
    if not (known := model.calibration):
        return model
    expired = [
        stranger
        for stranger, time in enumerate(known.earliest or ())
        if before and time and periods.taken_by(parse_time(str(time)), math.inf) < before
    ]
    if (kept := known.without(people, vectors, expired)) is known:
        return model
    return Model(model_file.recalibrated(model.content, kept), channels=model.channels)
