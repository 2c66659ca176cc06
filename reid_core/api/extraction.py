"""`extract`: raw features that need no fitting."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.api.resources import resources
from reid_core.api.sources import Data, open_images
from reid_core.contracts import Floats
from reid_core.data.embeddings import to_arrays
from reid_core.data.files import atomic_write
from reid_core.errors import InputError
from reid_core.pipeline.extractor import Batch, Extractor
from reid_core.pipeline.graph import Node
from reid_core.recipes.plan import Planner
from reid_core.toolkit.arrays import gather


def extract(
    images: Data | Sequence[Data],
    features: str | Sequence[str],
    *,
    output: str | PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = False,
) -> dict[str, NDArray[Any]]:
    """Describe images, with the parts side by side and neither centred nor scaled to unit length.

    `images` is picture files, folders, or anything that `evaluate` takes as data. The result has
    the arrays `features` and `path`, and `identity`, `camera` and `split` where they are known.
    It is also saved to `output`, an .npz file, if that is given.
    """
    destination = None if output is None else Path(output)
    if destination and destination.suffix.lower() != ".npz":  # No input is one, so none is lost.
        raise InputError(f"The output's name must end in .npz, and {destination} does not.")
    planner = Planner(overrides)
    branches = [
        planner.branch(text) for text in ([features] if isinstance(features, str) else features)
    ]
    parts = [(Node.of(p.spec), math.sqrt(p.weight * b.weight)) for b in branches for p in b.parts]
    for spec in (spec for node, _ in parts for spec in node.specs if spec.learns):
        raise InputError(f"{spec.entry.name} must be fitted first, so it has no raw features.")
    several = isinstance(images, Sequence) and not isinstance(images, str)
    samples = open_images(images if several else [images], planner)  # type: ignore[arg-type,list-item]
    planner.check_overrides()
    if not (parts and samples):
        raise InputError("Give at least one image and one feature.")

    def describe(batch: Batch) -> Floats:
        return np.concatenate([batch.vectors(node) * scale for node, scale in parts], axis=1)

    with (
        atomic_write(destination) if destination else nullcontext() as file,
        resources(jobs, cache, progress) as store,
    ):
        extractor = Extractor(samples, (node for node, _ in parts), store)
        batches = extractor.map(describe, np.arange(len(samples)), "Extracting")
        arrays = to_arrays(gather(batches, len(samples)), samples)
        if file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
    return arrays
