"""The `cosine` component."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np

from reid_core import InputError, Setting
from reid_core.contracts import Floats
from reid_core.toolkit.arrays import unit_rows
from reid_core.toolkit.onnx_graph import OnnxGraph, Value


@dataclass
class Cosine:
    """Scales features to unit length, so that the distance is 2 − 2·cos of their angle."""

    dims: Annotated[
        int | None,
        Setting(
            "Fold wider features to this many values, with random signs. Cosines then err by "
            "about 1/√dims.",
            at_least=1,
        ),
    ] = None

    def transform(self, features: Floats) -> Floats:
        if self.dims is None or features.shape[1] <= self.dims:
            return unit_rows(np.array(features, np.float32))
        signs, order = _sketch(features.shape[1])
        edges = np.arange(self.dims) * len(order) // self.dims
        return unit_rows(np.add.reduceat(features.take(order, axis=1) * signs, edges, axis=1))

    def to_onnx(self, graph: OnnxGraph, features: Value) -> Value:
        if self.dims:
            raise InputError("cosine cannot be exported with dims. Fit again without it.")
        return graph.shorten(features)


@lru_cache(16)
def _sketch(width: int) -> tuple[Floats, np.ndarray]:
    # Saved models depend on these numbers, and only the raw stream is the same in every NumPy.
    random = np.random.PCG64(0).random_raw(width)
    return np.where(random & 1, np.float32(1), np.float32(-1)), random.argsort()
