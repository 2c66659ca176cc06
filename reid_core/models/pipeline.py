"""What a recipe computes, before and after it is fitted to training images."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from reid_core.components.capabilities import MetricOffers, StageOffers, VectorOffers
from reid_core.components.hooks import Kind
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.data.trials import hold_out
from reid_core.engine.batch import Batch, Stages
from reid_core.engine.budget import check_budget
from reid_core.engine.extractor import Extractor
from reid_core.engine.graph import Node, in_order
from reid_core.errors import InputError
from reid_core.models.heads import Head
from reid_core.models.recalling import fit_or_recall
from reid_core.models.training import StageTraining
from reid_core.recipes.plan import Branch, Planner, Spec
from reid_core.recipes.recipe import Recipe
from reid_core.toolkit.arrays import gather, unit_rows
from reid_core.toolkit.parallel import lone_picture
from reid_core.toolkit.progress import task

VALIDATION_SHARE, VALIDATION_PEOPLE = 0.1, 60
"""How many identities supervised stages leave unseen, for a metric that tunes itself."""


class Pipeline:
    def __init__(self, branches: Sequence[Branch], metric: Spec) -> None:
        self.branches = branches
        self.metric = metric
        self.outputs = {part.spec: Node.of(part.spec) for b in branches for part in b.parts}
        self._parts = [[self.outputs[part.spec] for part in b.parts] for b in branches]
        self.nodes = [node for node in in_order(self.outputs.values()) if node.spec]
        self.learners = [node for node in self.nodes if node.specs[-1].learns]
        self.fixed = {node: node.specs[-1].build() for node in self.nodes if node.is_fixed}

    @classmethod
    def of(cls, recipe: Recipe, planner: Planner) -> Self:
        branches = [planner.branch(expression) for expression in recipe.features]
        return cls(branches, planner.component(recipe.metric, Kind.METRIC))

    @property
    def specs(self) -> list[Spec]:
        return [*(node.specs[-1] for node in self.nodes), self.metric]

    @property
    def recipe(self) -> dict[str, Any]:
        """Expressions that spell out every setting."""
        return {"features": [branch.text for branch in self.branches], "metric": self.metric.text}

    @property
    def needs_labels(self) -> bool:
        return self.metric.learns or bool(self.supervised(self.unfitted()))

    def unfitted(self) -> Fitted:
        stages = {n: self.fixed[n] if n.is_fixed else n.specs[-1].build() for n in self.nodes}
        heads = [Head(*pair, self.metric) for pair in zip(self.branches, self._parts, strict=True)]
        return Fitted(self, stages, heads)

    def supervised(self, fitted: Fitted) -> set[Node]:
        """The stages that learn from identities."""
        return {n for n in self.learners if StageOffers.of(fitted.stages[n]).supervised}

    def check_budget(
        self, extractor: Extractor, train: Indices, test: Indices, holds_all: bool
    ) -> None:
        check_budget(self._parts, self.metric, extractor, train, test, holds_all)

    def fit(self, extractor: Extractor, rows: Indices, seed: int) -> Fitted:
        if learners := [spec for spec in self.specs if spec.learns and not len(rows)]:
            raise InputError(
                f"{learners[0].entry.name} learns from training images, and the data has none to "
                "spare. Add a train split or more identities, or use methods that learn "
                "nothing, such as -f gog -m cosine."
            )
        fitted = self.unfitted()
        labels = Labels.of([extractor.samples[row] for row in rows])
        supervised, everyone = self.supervised(fitted), np.arange(len(rows))
        unseen = everyone[:0]
        if supervised and MetricOffers.of(fitted.heads[0].metric).tunes:
            rng = np.random.default_rng([seed, 2])
            unseen = hold_out(labels.identities, VALIDATION_SHARE, VALIDATION_PEOPLE, rng)

        shared: dict[Hashable, Any] = {}
        for node in (node for node in self.nodes if not node.is_fixed):
            shown = np.setdiff1d(everyone, unseen) if node in supervised else everyone
            training = StageTraining(
                labels[shown], seed, node, extractor, rows[shown], fitted.stages, shared
            )
            StageOffers.of(fitted.stages[node]).fetch_weights()
            if node in self.learners:
                with task(f"Fitting {node.specs[-1].entry.name}"):
                    fitted.stages[node].fit(training)
            if node.kind is Kind.DESCRIPTOR:  # An encoder's output is too wide to be worth storing.
                extractor.workshop.fingerprints[node] = training.fitted_fingerprint()
        for head in fitted.heads if len(rows) else ():
            biased = any(supervised.intersection(node.chain()) for node in head.nodes)
            fit_or_recall(head, extractor, rows, fitted.stages, labels, unseen if biased else None)
        return fitted


def hold_shared(
    pipelines: Sequence[Pipeline],
    extractor: Extractor,
    trains: Sequence[Indices],
    tests: Sequence[Indices] = (),
) -> None:
    """Extract now whatever these pipelines and trials would otherwise extract more than once."""
    users = [
        [node for node in output.chain() if node.is_fixed][-1]
        for pipeline in pipelines
        for output in pipeline.outputs.values()
    ]
    if len(trains) > 1 or len(pipelines) > 1:
        nodes, rows = users, np.unique(np.concatenate([*trains, *tests]))
    else:
        (pipeline,), rows = pipelines, np.unique(trains[0])
        # Each branch and each stage that learns makes its own pass over the training images.
        passes = len(pipeline.branches) + len(pipeline.learners)
        nodes = users if passes > 1 else []
    if nodes and len(rows):
        extractor.hold(list(dict.fromkeys(nodes)), rows)


@dataclass(frozen=True)
class Fitted:
    pipeline: Pipeline
    stages: Stages
    heads: list[Head]

    @property
    def choices(self) -> list[dict[str, Any]]:
        """What each branch's metric chose for itself."""
        return [MetricOffers.of(head.metric).choices_ for head in self.heads]

    def embed(self, extractor: Extractor, rows: Indices, pools: Indices | None = None) -> Floats:
        """The heads' embeddings side by side, so that their squared distances add up.

        If `pools` gives the sizes of consecutive runs of rows, each run gets one embedding.
        """
        starts = np.arange(len(rows)) if pools is None else np.cumsum(pools) - pools
        first_rows = None if pools is None else rows[starts]

        def embed_batch(batch: Batch) -> Floats:
            return np.concatenate(self.embed_branches(batch, first_rows), axis=1)

        batches = extractor.map(embed_batch, rows, "Embedding", self.stages, starts)
        return gather(batches, len(starts))

    def embed_branches(self, batch: Batch, first_rows: Indices | None = None) -> list[Floats]:
        def pool(node: Node, vectors: Floats) -> Floats:
            if first_rows is None:
                return vectors
            return _pool(
                self.stages[node], vectors, np.flatnonzero(np.isin(batch.rows, first_rows))
            )

        with lone_picture() if len(batch.rows) == 1 else nullcontext():
            batch.compute_side_by_side(list(self.pipeline.outputs.values()))
            return [head.embed(batch, pool) for head in self.heads]


def _pool(stage: Any, vectors: Floats, starts: Indices) -> Floats:
    """Pool unit vectors, and restore their usual length, which the training mean assumes."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    by_maximum = VectorOffers.of(stage).pooling == "max"
    pooled = (np.maximum if by_maximum else np.add).reduceat(unit_rows(vectors.copy()), starts)
    sizes = np.diff(starts, append=len(vectors)).astype(np.float32)[:, None]
    return unit_rows(pooled) * np.add.reduceat(lengths, starts) / sizes
