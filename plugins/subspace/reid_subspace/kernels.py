"""An RBF kernel for a linear learner, by Nyström's method."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import map_rows, sample_rows, take_rows
from reid_core.toolkit.distances import squared_norms
from reid_core.toolkit.gram import leading_axes
from reid_core.toolkit.onnx_graph import OnnxGraph, Value
from reid_subspace.learner import Learner


@dataclass
class KernelLearner(Learner):
    """With no more images than landmarks, this is exactly the kernel method."""

    kernel: Annotated[
        Literal["linear", "rbf"],
        Setting("rbf is exp(−‖x − z‖² / ω), where ω is the mean squared distance in training."),
    ] = "linear"
    landmarks: Annotated[
        int, Setting("How many training images rbf keeps, at most.", at_least=2, at_most=20_000)
    ] = 2_000

    def __post_init__(self) -> None:
        if self.kernel == "rbf" and self.stripes:
            raise InputError("A metric can have kernel=rbf or stripes, but not both.")

    def fit(
        self,
        features: Floats,
        labels: Labels,
        unseen: Indices | None = None,
        heights: Floats | None = None,
    ) -> Self:
        if self.kernel == "linear":
            return super().fit(features, labels, unseen, heights)
        chosen = sample_rows(len(features), self.landmarks)
        self.landmarks_ = take_rows(features, chosen)
        self.norms_ = squared_norms(self.landmarks_)
        self.bandwidth_ = 2 * float(self.landmarks_.var(axis=0).sum()) or 1.0
        similarities = map_rows(self._similarities, features)
        axes, variances = leading_axes(similarities[chosen].astype(np.float64), len(chosen))
        self.whitening_ = (axes / np.sqrt(variances)).astype(np.float32)
        mapped = map_rows(lambda rows: rows @ self.whitening_, similarities)
        self.centre_ = mapped.mean(axis=0)
        mapped -= self.centre_
        return super().fit(mapped, labels, unseen)

    def transform(self, features: Floats) -> Floats:
        if self.kernel == "rbf":
            features = self._similarities(features) @ self.whitening_ - self.centre_
        return super().transform(features)

    def to_onnx(self, graph: OnnxGraph, features: Value) -> Value:
        if self.kernel == "rbf":
            products = graph.op("MatMul", features, -2 * self.landmarks_.T)
            norms = graph.op("Add", graph.squared_norms(features), self.norms_)
            squares = graph.op("Relu", graph.op("Add", norms, products))
            similarities = graph.op("Exp", graph.op("Div", squares, -self.bandwidth_))
            mapped = graph.op("MatMul", similarities, self.whitening_)
            features = graph.op("Sub", mapped, self.centre_)
        return super().to_onnx(graph, features)

    def _similarities(self, features: Floats) -> Floats:
        squares = (
            squared_norms(features)[:, None] - 2 * (features @ self.landmarks_.T) + self.norms_
        )
        return np.exp(-squares.clip(0) / np.float32(self.bandwidth_))
