"""Checks for preprocessors, descriptors, encoders and metrics."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from reid_core.components.capabilities import (
    EncoderOffers,
    MetricOffers,
    StageOffers,
    VectorOffers,
    fit_metric,
)
from reid_core.components.hooks import Kind
from reid_core.contracts import Floats
from reid_core.data.dataset import Indices, Sample
from reid_core.engine import checks
from reid_core.engine.graph import Node
from reid_core.models.state import Packer, learned, restore
from reid_core.recipes.plan import Spec
from reid_core.testing import inputs

Claims = Iterator[tuple[str, object]]
"""Each claim, and whether it holds."""

TOLERANCE = 0.02
"""As a share of how much outputs differ between inputs. It leaves room for bfloat16."""


def transformer(spec: Spec) -> Claims:
    given = _inputs(spec)
    given.flags.writeable = False
    labels = inputs.labels(len(given) // 4)

    is_metric = spec.entry.kind is Kind.METRIC
    evenly = np.linspace(0, 1, given.shape[1], dtype=np.float32)

    def fitted(unseen: Indices | None = None, heights: Floats = evenly) -> Any:
        component = spec.build()
        StageOffers.of(component).fetch_weights()
        if spec.learns and is_metric:
            fit_metric(component, given, labels, unseen, heights)
        elif spec.learns:
            component.fit(inputs.ArrayTraining(given, labels))
        return component

    def output(component: Any, batch: NDArray[Any], name: str = "a test input") -> NDArray[Any]:
        return checks.transform(spec, component, batch, [Sample(name)] * len(batch))

    component, batch = fitted(), given[::3][:6].copy()
    expected = output(component, batch).astype(np.float64)
    yield "shapes and types are right, values are finite, and the input is not changed", True

    def same(actual: NDArray[Any]) -> bool:
        spread = np.linalg.norm(expected - expected.mean(axis=0)) + 1e-4 * np.linalg.norm(expected)
        return actual.shape == expected.shape and bool(
            np.linalg.norm(actual - expected) <= TOLERANCE * spread
        )

    output(component, np.zeros_like(batch[:1]), "an all-black input")
    yield "an all-black input gives finite values", True
    alone = [output(component, batch[n : n + 1]) for n in range(len(batch))]
    yield "a result does not depend on the rest of its batch", same(np.concatenate(alone))
    yield "order does not matter", same(output(component, batch[::-1].copy())[::-1])
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda _: output(component, batch), range(4)))
    yield "several threads may call it at once", all(map(same, together))
    if spec.learns and is_metric:
        # As a pipeline fits it after a supervised stage, on parts that do not tell their heights.
        for unseen in (np.arange(len(given) // 4), np.arange(0)):
            output(fitted(unseen, np.full_like(evenly, np.nan)), batch)
        yield "it can be fitted with unseen rows and unknown heights", True
        memory = MetricOffers.of(component).memory(*given.shape)
        yield "it tells its memory in bytes, if at all", memory >= 0
    elif not is_metric and expected.ndim == 2:
        heights = np.asarray(VectorOffers.of(component).heights(expected.shape[1]))
        inside = not ((heights < 0) | (heights > 1)).any() and heights.shape == expected.shape[1:]
        yield "there is a height from 0 to 1 for each value, if for any", inside
    if spec.entry.kind is Kind.ENCODER:
        width = EncoderOffers.of(spec.build()).width(given.shape[1:])
        yield "it tells its width before it is fitted, if at all", width >= 0
    yield "a second instance, fitted alike, gives the same", same(output(fitted(), batch))

    packer, copy = Packer(), spec.build()
    try:
        described = json.dumps(packer.pack(learned(component)))
    except TypeError as error:
        yield f"what it learns is arrays and JSON ({error})", False
    stored = Packer(safetensors.numpy.load(safetensors.numpy.save(packer.arrays)))
    restore(copy, stored.unpack(json.loads(described)))
    claim = "it survives saving, which keeps only attributes that end in an underscore"
    try:
        yield claim, same(output(copy, batch))
    except AttributeError as error:
        yield f"{claim} ({error})", False


def _inputs(spec: Spec) -> NDArray[Any]:
    match spec.entry.kind:
        case Kind.METRIC:
            return inputs.vectors(40)
        case Kind.ENCODER:
            return inputs.pictures(8, (32, 16)) / np.float32(255)
        case Kind.DESCRIPTOR:
            return inputs.pictures(4, Node.of(spec).size)
    return inputs.pictures(4)
