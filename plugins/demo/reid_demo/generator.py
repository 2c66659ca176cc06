"""The `demo` component."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import product
from typing import Annotated

import numpy as np

from reid_core import Setting
from reid_core.contracts import Images
from reid_core.data.dataset import Dataset, Sample
from reid_demo.drawing import Camera, Person, photograph

OPENING = datetime(2026, 3, 2, 9)
WALKS = 45, 110, 70
"""Seconds from one camera to the next."""


@dataclass
class Demo:
    """Drawn figures who share a small wardrobe, under cameras that differ in light and backdrop.

    The images are synthetic: their scores say nothing about real people.
    """

    identities: Annotated[int, Setting("How many people.", at_least=2, at_most=20_000)] = 100
    cameras: Annotated[int, Setting("How many cameras see each.", at_least=1, at_most=20)] = 3
    images: Annotated[int, Setting("Pictures of each by each camera.", at_least=1, at_most=20)] = 2
    seed: Annotated[int, Setting("Another seed draws other people.", at_least=0)] = 0

    def generate(self) -> Dataset:
        shots = product(range(self.identities), range(self.cameras), range(self.images))
        samples = [
            Sample(
                f"demo/{person + 1:04d}_c{camera + 1}_{shot + 1}",
                identity=f"{person + 1:04d}",
                camera=str(camera + 1),
                pixels=partial(self._draw, person, camera, shot),
                track=str(20 * person + camera + 1),
                time=self._time(person, camera, shot),
                recording=f"demo-{self.seed}",
            )
            for person, camera, shot in shots
        ]
        return Dataset(samples, synthetic=True, labels_from="the generator")

    def _time(self, person: int, camera: int, shot: int) -> datetime:
        """Everybody walks past the cameras in order, each at their own pace."""
        delay, pace = np.random.default_rng([self.seed, 3, person]).uniform([0, 0.8], [20, 1.25])
        walk = sum(WALKS[n % len(WALKS)] for n in range(camera))
        return OPENING + timedelta(seconds=round(20 * person + delay + pace * walk) + shot)

    def _draw(self, person: int, camera: int, shot: int) -> Images:
        def rng(*key: int) -> np.random.Generator:
            return np.random.default_rng([self.seed, *key])

        return photograph(
            Person(rng(0, person)), Camera(rng(1, camera)), rng(2, person, camera, shot)
        )
