"""Short vectors for a linker to learn from, made without any label."""

import math
from collections.abc import Callable

import numpy as np

from reid_core.components.capabilities import VectorOffers
from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.engine.batch import Batch
from reid_core.engine.extractor import Extractor
from reid_core.models.pipeline import Pipeline
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import DEFAULT, load_recipe
from reid_core.toolkit.arrays import (
    gather,
    gather_each,
    map_rows,
    nearest_stripe,
    sample_rows,
    unit_rows,
)
from reid_core.toolkit.gram import principal_axes

SAMPLE, WIDTH = 1_024, 1_344
BANDS = 7
"""Reducing each band of the crop alone keeps as much as one PCA does, for a seventh of the work."""


def sketch(pipeline: Pipeline, extractor: Extractor, rows: Indices) -> Floats:
    """From the recipe's features that learn nothing or, if it has none, the default recipe's."""
    if not any(node.is_fixed for node in pipeline.outputs.values()):
        pipeline = Pipeline.of(load_recipe(DEFAULT), Planner())
    scales = {
        node: math.sqrt(branch.weight * part.weight)
        for branch in pipeline.branches
        for part in branch.parts
        if (node := pipeline.outputs[part.spec]).is_fixed
    }

    def describe(batch: Batch) -> list[Floats]:
        return [batch.vectors(node) for node in scales]

    drawn = np.isin(np.arange(len(rows)), sample_rows(len(rows), SAMPLE))
    batches = extractor.map(describe, rows[drawn], "Sampling", pipeline.fixed)
    parts = gather_each(batches, int(drawn.sum()))
    means = [part.mean(axis=0) for part in parts]

    def join(parts: list[Floats]) -> Floats:
        each = zip(parts, means, scales.values(), strict=True)
        return np.hstack([unit_rows(part - mean, scale) for part, mean, scale in each])

    offers = (VectorOffers.of(pipeline.fixed[node]) for node in scales)
    heights = [offer.heights(len(mean)) for offer, mean in zip(offers, means, strict=True)]
    sample = join(parts)
    reduce = _reducer(sample, np.concatenate(heights))
    reduced = reduce(sample)
    sketches = np.empty((len(rows), reduced.shape[1]), np.float32)
    sketches[drawn] = reduced
    if len(rest := rows[~drawn]):
        others = extractor.map(
            lambda batch: reduce(join(describe(batch))), rest, "Describing", pipeline.fixed
        )
        sketches[~drawn] = gather(others, len(rest))
    return sketches


def shortened(vectors: Floats) -> Floats:
    """Anyone's vectors, no wider than a sketch."""
    if vectors.shape[1] <= WIDTH:
        return vectors
    sample = vectors[sample_rows(len(vectors), 2 * SAMPLE)]
    return map_rows(_reducer(sample, np.full(vectors.shape[1], np.nan, np.float32)), vectors)


def _reducer(sample: Floats, heights: Floats) -> Callable[[Floats], Floats]:
    if sample.shape[1] <= WIDTH:
        return lambda vectors: vectors
    bands = np.nan_to_num(nearest_stripe(heights, BANDS), nan=BANDS)
    columns = [np.flatnonzero(bands == band) for band in np.unique(bands)]
    axes = [principal_axes(sample.take(each, axis=1), WIDTH // len(columns))[0] for each in columns]
    return lambda vectors: np.hstack(
        [vectors.take(each, axis=1) @ own for each, own in zip(columns, axes, strict=True)]
    )
