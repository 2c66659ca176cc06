"""`extract` and `embed`: one vector for each image, raw or through a fitted model."""

import logging
import math
from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices, Sample
from reid_core.data.embeddings import NPZ, Arrays, save_arrays, to_arrays, with_gaps
from reid_core.engine.batch import Batch
from reid_core.engine.graph import Node, in_order
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.models.model import Model, as_model
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import Pictures, open_images
from reid_core.sources.screening import screen
from reid_core.toolkit.arrays import gather

log = logging.getLogger(__name__)


def extract(
    images: Pictures,
    features: str | Sequence[str],
    *,
    output: str | PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    progress: bool = False,
) -> Arrays:
    """Describe images, with the parts side by side and neither centred nor scaled to unit length.

    `images` is picture files, folders, or anything that `evaluate` takes as data. The result has
    the arrays `features`, `path` and `digest`, and `identity`, `camera`, `split`, `track`,
    `recording`, `time` and `frame` where they are known. Boxes add `box` and `valid`; one that
    covers no pixel has a row of NaN. It is also saved to `output`, an .npz file, if that is given.
    """
    destination = None if output is None else NPZ.check(output)
    planner = Planner(overrides)
    branches = [
        planner.branch(text) for text in ([features] if isinstance(features, str) else features)
    ]
    parts = [(Node.of(p.spec), math.sqrt(p.weight * b.weight)) for b in branches for p in b.parts]
    specs = {node: node.spec for node in in_order(node for node, _ in parts) if node.spec}
    for spec in (spec for spec in specs.values() if spec.learns):
        raise InputError(
            f"{spec.entry.name} must be fitted first, so it has no raw features. "
            "Use `reid fit` and `reid embed`."
        )
    if not parts:
        raise InputError("Give at least one feature.")
    resources = Resources(jobs, progress, cache, cluster)
    opened = open_images(images, planner)
    planner.check_overrides()

    def describe(batch: Batch) -> Floats:
        pieces = [(batch.vectors(node), scale) for node, scale in parts]
        return np.hstack([piece if scale == 1 else piece * scale for piece, scale in pieces])

    def compute(samples: Sequence[Sample], rows: Indices, resources: Resources) -> Floats:
        stages = {node: spec.build() for node, spec in specs.items()}
        with resources.extractor(samples, stages, list(specs.values())) as extractor:
            return gather(extractor.map(describe, rows, "Extracting"), len(rows))

    arrays = _arrays(opened, compute, resources, skip_unreadable)
    if destination:
        save_arrays(destination, arrays)
    return arrays


def embed(
    model: str | PathLike[str] | Model,
    images: Pictures,
    *,
    output: str | PathLike[str] | None = None,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Arrays:
    """Like `extract`, but through a fitted model, whose `id` is added as the array `model`."""
    destination = None if output is None else NPZ.check(output)
    loaded, resources = as_model(model), Resources(jobs, progress, cluster=cluster)
    arrays = _arrays(open_images(images, Planner()), loaded.embed_rows, resources, skip_unreadable)
    arrays["model"] = np.array(loaded.id)
    if destination:
        save_arrays(destination, arrays)
    return arrays


def _arrays(
    opened: Sequence[Sample],
    compute: Callable[[Sequence[Sample], Indices, Resources], Floats],
    resources: Resources,
    skip_unreadable: bool,
) -> Arrays:
    """An unreadable picture gets no row, and a box that covers no pixel gets a row of NaN."""
    with resources.claimed():
        screening = screen(opened, skip_unreadable, digests=True)
    for note in screening.notes:
        log.warning("%s", note)
    kept = [row for row in range(len(opened)) if row not in screening.unreadable]
    rows = np.flatnonzero([row not in screening.empty_boxes for row in kept])
    if not len(rows):
        raise InputError("There is no usable image.")
    samples = [opened[row] for row in kept]
    vectors = with_gaps(compute(samples, rows, resources), rows, len(samples))
    return to_arrays(vectors, samples, [screening.digests.get(row, b"") for row in kept])
