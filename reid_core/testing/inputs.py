"""Small, seeded inputs for testing a component on its own."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats, Images, Labels, Sightings
from reid_core.data.dataset import Indices
from reid_core.data.tracks import Visits


def labels(people: int, each: int = 4) -> Labels:
    """`each` consecutive images of each person, from two cameras in turn."""
    images = np.arange(people * each)
    return Labels(images // each, images % 2, images)


def pictures(people: int, size: tuple[int, int] = (128, 64), each: int = 4) -> Images:
    """Noisy bands of colour, the same for `each` consecutive pictures."""
    rng, (height, width) = np.random.default_rng(0), size
    bands = rng.uniform(0, 255, (people, 4, 1, 3))[:, np.arange(height) * 4 // height]
    noise = rng.normal(0, 20, (people * each, height, width, 3))
    return (bands.repeat(each, axis=0) + noise).clip(0, 255).astype(np.uint8)


def vectors(people: int, width: int = 24, each: int = 4) -> Floats:
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(people, width)).repeat(each, axis=0)
    return ((centres + rng.normal(0, 0.5, centres.shape)) / width**0.5).astype(np.float32)


def sightings(people: int, each: int = 4) -> Sightings:
    """`each` consecutive tracks of each person, a minute apart, in one camera after another."""
    tracks = np.arange(people * each)
    starts = 10.0 * (tracks // each) + 60 * (tracks % each)
    visits = Visits.named([f"camera {track % each}" for track in tracks], starts, starts + 5)
    nobody, no_pairs = np.zeros(len(tracks), bool), np.empty((0, 2), np.int64)
    crops = vectors(people, 64, 2 * each)
    return Sightings(crops, tracks.repeat(2), visits, tracks, nobody, no_pairs)


@dataclass
class ArrayTraining:
    """A `contracts.Training` over one array, for calling a stage's `fit` directly."""

    inputs: NDArray[Any]
    labels: Labels
    seed: int = 0
    remembered: bytes | None = None

    def map[T](
        self, function: Callable[[NDArray[Any]], T], rows: Indices | None = None
    ) -> Iterator[T]:
        yield function(self.inputs if rows is None else self.inputs[rows])

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        return compute()

    def remember(self, value: bytes) -> None:
        self.remembered = value

    def recall(self) -> bytes | None:
        return self.remembered
