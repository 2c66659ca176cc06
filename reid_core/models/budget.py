"""Refuse, before it starts, a job that cannot fit in memory or on disk."""

import math

import numpy as np

from reid_core.data.dataset import Indices
from reid_core.engine.batch import Batch
from reid_core.engine.extractor import Extractor
from reid_core.engine.graph import Node
from reid_core.models.pipeline import Pipeline
from reid_core.toolkit.limits import MAX_IN_MEMORY, require_disk, require_memory

SMALL = 2_000
"""A job with no more images than this is not worth estimating."""


def check_budget(
    pipeline: Pipeline, extractor: Extractor, train: Indices, test: Indices, holds_all: bool
) -> None:
    """Estimate from one image's widths. A stage that cannot tell its width counts for nothing."""
    if len(train) + len(test) <= SMALL:
        return
    fitted = pipeline.unfitted()

    def measure(batch: Batch) -> tuple[list[int], int]:
        shapes = {node: batch[node].shape[1:] for node in pipeline.fixed}

        def width(node: Node) -> int:
            stage = fitted.stages[node]
            if node in shapes:
                return math.prod(shapes[node])
            grid = shapes.get(node.source)
            return stage.width(grid) if grid and len(grid) == 3 and hasattr(stage, "width") else 0

        widths = [sum(map(width, head.nodes)) for head in fitted.heads]
        return widths, sum(math.prod(shapes[node]) for node in shapes)

    ((widths, held),) = extractor.map(measure, np.r_[train, test][:1], "Estimating")
    metric, count = fitted.heads[0].metric, len(train)
    if pipeline.metric.learns:
        memory = max(metric.memory(count, w) for w in widths) if hasattr(metric, "memory") else 0
        disk = 4 * count * max(widths)
    else:
        outputs = [metric.transform(np.ones((1, w), np.float32)).shape[1] for w in widths if w]
        memory = disk = 4 * len(test) * sum(outputs)
    disk += 4 * held * (count + len(test)) if holds_all else 0
    what = f"A job of {count + len(test):,} images, each {max(widths):,} values wide,"
    require_memory(
        memory, what, "Use narrower features or fewer images, or cosine(dims=4096) for cosine."
    )
    if disk > MAX_IN_MEMORY:
        require_disk(disk, what)
