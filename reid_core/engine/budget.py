"""Refuse, before it starts, a job that cannot fit in memory or on disk."""

import math
from collections.abc import Sequence

import numpy as np

from reid_core.components.capabilities import EncoderOffers, MetricOffers
from reid_core.components.hooks import Kind
from reid_core.data.dataset import Indices
from reid_core.engine.batch import Batch
from reid_core.engine.extractor import Extractor
from reid_core.engine.graph import Node, in_order
from reid_core.recipes.plan import Spec
from reid_core.toolkit.limits import MAX_IN_MEMORY, require_disk, require_memory

SMALL = 2_000
"""A job with no more images than this is not worth estimating."""


def check_budget(
    branches: Sequence[Sequence[Node]],
    metric: Spec,
    extractor: Extractor,
    train: Indices,
    test: Indices,
    holds_all: bool,
) -> None:
    """Estimate from one image's widths. A stage that cannot tell its width counts for nothing."""
    if len(train) + len(test) <= SMALL:
        return
    fixed = [n for nodes in branches for n in in_order(nodes) if n.spec and n.is_fixed]

    def measure(batch: Batch) -> dict[Node, tuple[int, ...]]:
        return {node: batch[node].shape[1:] for node in fixed}

    def width(node: Node) -> int:
        if node in shapes:
            return math.prod(shapes[node])
        grid = shapes.get(node.source, ())
        is_encoded = node.kind is Kind.ENCODER and len(grid) == 3
        return EncoderOffers.of(node.specs[-1].build()).width(grid) if is_encoded else 0

    (shapes,) = extractor.map(measure, np.r_[train, test][:1], "Estimating")
    widths, held = [sum(map(width, nodes)) for nodes in branches], sum(map(width, shapes))
    built, count = metric.build(), len(train)
    if metric.learns:
        memory = max(MetricOffers.of(built).memory(count, w) for w in widths)
        disk = 4 * count * max(widths)
    else:
        outputs = [built.transform(np.ones((1, w), np.float32)).shape[1] for w in widths if w]
        memory = disk = 4 * len(test) * sum(outputs)
    disk += 4 * held * (count + len(test)) if holds_all else 0
    what = f"A job of {count + len(test):,} images, each {max(widths):,} values wide,"
    require_memory(
        memory, what, "Use narrower features or fewer images, or cosine(dims=4096) for cosine."
    )
    if disk > MAX_IN_MEMORY:
        require_disk(disk, what)
