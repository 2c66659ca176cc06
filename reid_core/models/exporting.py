"""`export`: a model as one ONNX file, for programs that cannot import this package."""

import math
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np

from reid_core.components.capabilities import DescriptorOffers, MetricOffers
from reid_core.data.outputs import Output
from reid_core.errors import InputError, PluginError, require_extra
from reid_core.models.model import Model, as_model
from reid_core.models.pipeline import Fitted
from reid_core.toolkit.arrays import unit_rows
from reid_core.toolkit.onnx_graph import OnnxGraph, Value
from reid_core.toolkit.onnx_sessions import open_session
from reid_core.toolkit.progress import show_progress, task

MIN_COSINE = 0.995
_OUTPUT = Output("an export", lambda file: b"\x12\x09reid-core" in file.read(16), (".onnx",))
"""An ONNX file names its producer in its second field."""
_REMEDY = (
    "Only networks can be: fit with the recipe tiny, or with -f ide, timm or onnx. "
    "In Python, reid_core.TrackerAdapter gives any model to a tracker."
)


def export(
    model: str | PathLike[str] | Model, output: str | PathLike[str], *, progress: bool = False
) -> Path:
    """Write a network from float32 RGB, from 0 to 1 and shaped (any, 3, height, width), to unit
    vectors. They point the way that `Model.embed`'s do.
    """
    destination, loaded = _OUTPUT.check(output), as_model(model)
    size = _check(loaded.fitted)
    require_extra("onnxruntime", "onnx", "export")
    with show_progress(progress), task("Exporting"):
        graph = OnnxGraph()
        embeddings = graph.shorten(_embed(loaded.fitted, graph))
        content = graph.serialise(embeddings, size, loaded.width, reid_model=loaded.id)
    _compare(content, loaded, size)
    with _OUTPUT.writing(destination) as partial:
        partial.write_bytes(content)
    return destination


def _check(fitted: Fitted) -> tuple[int, int]:
    """Refuse a model that has no ONNX form, and give the size of its input."""
    nodes = fitted.pipeline.nodes
    lacking = [
        node.specs[-1].entry.name
        for node in nodes
        if not DescriptorOffers.of(fitted.stages[node]).to_onnx
    ]
    if not MetricOffers.of(fitted.heads[0].metric).to_onnx:
        lacking.append(fitted.pipeline.metric.entry.name)
    if lacking:
        names = ", ".join(dict.fromkeys(lacking))
        raise InputError(f"This model uses {names}, which cannot be exported. {_REMEDY}")
    if len(sizes := {node.size for node in nodes}) > 1:
        listed = " and ".join(f"{height}×{width}" for height, width in sorted(sizes))
        raise InputError(f"An export has one input, and this model's networks take {listed}.")
    return sizes.pop()


def _embed(fitted: Fitted, graph: OnnxGraph) -> Value:
    """What `Fitted.embed` and `Head.embed` do."""

    def apply(to_onnx: Callable[[OnnxGraph, Value], Value] | None, given: Value) -> Value:
        assert to_onnx
        return to_onnx(graph, given)

    vectors: dict[object, Value] = {}
    for node in fitted.pipeline.nodes:
        given = vectors.get(node.source, graph.input)
        vectors[node] = apply(DescriptorOffers.of(fitted.stages[node]).to_onnx, given)
    branches = []
    for head in fitted.heads:
        parts = []
        for index, (node, part) in enumerate(zip(head.nodes, head.branch.parts, strict=True)):
            centred = graph.op("Sub", vectors[node], head.means[index] if head.means else 0.0)
            parts.append(graph.op("Mul", graph.shorten(centred), math.sqrt(part.weight)))
        embedded = apply(MetricOffers.of(head.metric).to_onnx, graph.op("Concat", *parts, axis=1))
        branches.append(graph.op("Mul", embedded, math.sqrt(head.branch.weight)))
    return graph.op("Concat", *branches, axis=1)


def _compare(content: bytes, model: Model, size: tuple[int, int]) -> None:
    """Run the export on a few pictures of coloured bands, before anybody relies on it."""
    bands = np.random.default_rng(0).integers(40, 216, (3, 8, 1, 3), np.uint8)
    images = bands[:, np.arange(size[0]) * 8 // size[0]].repeat(size[1], axis=2)
    feed = {OnnxGraph.input: images.transpose(0, 3, 1, 2) / np.float32(255)}
    (actual,) = open_session(content, "the export").run(None, feed)
    expected = unit_rows(model.embed(images, channels="rgb"))
    if not (cosine := (actual * expected).sum(axis=1).min()) >= MIN_COSINE:
        names = ", ".join(dict.fromkeys(spec.entry.name for spec in model.fitted.pipeline.specs))
        raise PluginError(
            f"The export differs from the model, with a cosine of {cosine:.3f}, so it was not "
            f"written. `to_onnx` and `transform` disagree in one of: {names}."
        )
