"""How near a match must be before its person is named."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Sample
from reid_core.models import model_file
from reid_core.models.model import Model

RULE = 1
"""What `measure` gave under another rule must be measured again."""


@dataclass(frozen=True)
class Claim:
    """That a query shows the person of its nearest gallery image."""

    vector: Floats
    samples: Sequence[Sample]
    """The query's usable crops. Several were pooled."""
    person: str
    match: Floats
    """That image's embedding."""


@dataclass(frozen=True)
class Verdict:
    threshold: float | None
    """The person is named if the match is nearer than this."""
    reason: str | None = None
    """Why there is no threshold."""


def measure(
    model: Model, vectors: Floats, people: Sequence[str], cameras: Sequence[str | None]
) -> bytes:
    """What `Thresholds` needs to know of a gallery's images, whose order does not matter."""
    if not model.calibration:
        return b""
    return model.calibration.nearest_other(vectors, people).astype("<f4").tobytes()


class Thresholds:
    def __init__(self, model: Model, measured: bytes) -> None:
        self._calibration = model.calibration
        self._nearest = np.frombuffer(measured, "<f4")

    def judge(self, claims: Sequence[Claim], rate: float) -> list[Verdict]:
        if not self._calibration:
            return [Verdict(None, "the model is not calibrated")] * len(claims)
        single, pooled = (
            self._calibration.threshold(self._nearest, rate, p) for p in (False, True)
        )
        return [Verdict(pooled if len(claim.samples) > 1 else single) for claim in claims]


def forget(model: Model, people: Sequence[str], vectors: Floats) -> Model:
    """The model without the known strangers who have these names or these images.

    It keeps its id. If it knew none of them, it is the very same object.
    """
    kept = model.calibration and model.calibration.without(people, vectors)
    if kept is model.calibration:
        return model
    return Model(model_file.recalibrated(model.content, kept), channels=model.channels)
