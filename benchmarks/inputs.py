"""Seeded, synthetic inputs."""

from pathlib import Path

import numpy as np
from PIL import Image

from reid_core.contracts import Floats, Images, Labels
from reid_demo.generator import Demo


def images(count: int, size: tuple[int, int] = (128, 64)) -> Images:
    samples = Demo(identities=count, cameras=1, images=1).generate().samples
    return np.stack([Image.fromarray(sample.pixels()).resize(size[::-1]) for sample in samples])


def embeddings(count: int, people: int, width: int, noise: float = 1.3) -> tuple[Floats, Labels]:
    """Unit vectors around one centre for each person, on six cameras."""
    rng = np.random.default_rng(0)
    labels = Labels(rng.integers(people, size=count), rng.integers(6, size=count), np.arange(count))
    # Like real embeddings, they vary far more along some directions than along others.
    spread = (1 + np.arange(width, dtype=np.float32) / 16) ** -0.5
    vectors = rng.standard_normal((count, width), np.float32)
    centres = rng.standard_normal((people, width), np.float32) / np.float32(noise)
    for start in range(0, count, 500):
        block = vectors[start : start + 500]
        block += centres[labels.identities[start : start + 500]]
        block *= spread
        block /= np.linalg.norm(block, axis=1, keepdims=True)
    return vectors, labels


def folder(root: Path, people: int, size: tuple[int, int] = (128, 64)) -> Path:
    """JPEG files with Market-style names: one of every person from each of two cameras."""
    root.mkdir()
    for sample in Demo(people, cameras=2, images=1).generate().samples:
        picture = Image.fromarray(sample.pixels()).resize(size[::-1])
        picture.save(root / f"{Path(sample.path).name}.jpg")
    return root
