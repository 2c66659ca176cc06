"""The `ide` component. This file imports no torch, so its settings can be read without it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Images, Training
from reid_core.errors import require_extra
from reid_core.toolkit.arrays import unit_rows
from reid_core.toolkit.onnx_graph import OnnxGraph, Value
from reid_core.toolkit.onnx_sessions import open_session
from reid_core.toolkit.parallel import jobs, runs
from reid_networks.descriptor import SIZE, NetworkDescriptor

CACHED_CROPS = 16
"""This many at a time stay in the processor's cache."""
MAX_THREADS = 2
"""A crop's layers are too small to keep more busy."""


@dataclass
class Ide(NetworkDescriptor):
    """Trains a network to classify the training identities, and takes the layer before the last.

    Each epoch is saved in the cache, so an interrupted training resumes and a finished one is never
    repeated.
    """

    backbone: Annotated[
        str, Setting("caffenet, which is the paper's, or any of timm's models by name.")
    ] = "resnet18"
    epochs: Annotated[
        int,
        Setting("With 0 it stays as pretrained, and needs no data.", at_least=0, at_most=1000),
    ] = 18
    rate: Annotated[
        float | None,
        Setting(
            "The highest learning rate. Unset, it is 1e-3, or 1e-4 without batch norm.",
            above=0,
            at_most=1,
        ),
    ] = None
    pretrained: Annotated[
        bool, Setting("Start from ImageNet weights, which are downloaded once.")
    ] = True
    weights: Annotated[
        Path | None, Setting("Start from this .safetensors or .pth file of the trunk instead.")
    ] = None
    runtime: Annotated[
        Literal["torch", "onnx"],
        Setting("With onnx the fitted network runs on ONNX Runtime, and no longer needs torch."),
    ] = "torch"
    stripes: Annotated[
        int | None,
        Setting(
            "Also pool this many stripes of the crop. Unset, it is 4 for a ResNet, and else 0.",
            at_least=0,
            at_most=4,
        ),
    ] = None
    optimiser: Annotated[
        Literal["adamw", "muon"],
        Setting("muon learns in fewer epochs. Its steps are slow for a large network."),
    ] = "adamw"
    margin: Annotated[
        float | None,
        Setting("Classify by cosine, which must win by this much.", at_least=0, at_most=1),
    ] = None
    mirror: Annotated[
        bool, Setting("Average each crop with its mirror image, which takes twice as long.")
    ] = False
    shallow: Annotated[
        bool, Setting("A MobileNet with stripes drops more late blocks. Other networks ignore it.")
    ] = False

    pooling = "max"
    unread_by_fit = ("runtime", "mirror")

    def __post_init__(self) -> None:
        if self.weights and not self.pretrained:
            raise InputError("ide cannot have both weights and pretrained=false. Drop one.")
        if self.runtime == "onnx":
            require_extra("onnxruntime", "onnx", "ide(runtime=onnx)")
        self.size = SIZE if self.runtime == "onnx" else self._backbone_size()

    @property
    def needs_training(self) -> bool:
        return self.epochs > 0

    def network(self, initialise: bool) -> Any:
        from reid_networks.networks import Network

        download = initialise and self.pretrained and not self.weights
        network = Network(
            self.backbone, self.needs_training, download, self.stripes, self.mirror, self.shallow
        )
        if initialise and self.weights:
            network.load_trunk(self.weights)
        return network

    def fetch_weights(self) -> None:
        if "weights_" in vars(self) or "graph_" in vars(self):
            return
        if self._backbone_size() != self.size:
            raise InputError(f"{self.backbone} has an input size of its own. Drop runtime=onnx.")
        if self.runtime == "onnx":  # Now, and not after the training.
            require_extra("onnxscript", "onnx", "ide(runtime=onnx)")
        if not self.needs_training:
            from reid_ide.training import seeded

            with seeded(0):
                super().fetch_weights()

    def fit(self, training: Training) -> Self:
        from reid_ide.training import Course, seeded, train
        from reid_networks.hardware import Hardware

        checkpoint, hardware = training.recall(), Hardware(self.device, self.precision)
        if not hardware.is_present:
            raise InputError(f"There is no {self.device} device to train on. Set ide.device=cpu.")
        with seeded(training.seed):
            network = self.network(initialise=not checkpoint)
            if self.pretrained:
                network.freeze_early_layers()
            if self.epochs:
                course = Course(self.epochs, self.rate, self.optimiser, self.margin)
                train(network, training, checkpoint, course, hardware)
        self.keep(network)
        return self

    def transform(self, images: Images) -> Floats:
        if self.runtime == "torch":
            return unit_rows(super().transform(images))
        planes = np.multiply(images.transpose(0, 3, 1, 2), np.float32(1 / 255), order="C")
        pieces = (planes[run] for run in runs(len(planes), CACHED_CROPS))
        session = self._session(min(jobs(), MAX_THREADS))
        return unit_rows(np.vstack([session.run(None, {"planes": p})[0] for p in pieces]))

    def keep(self, network: Any) -> None:
        super().keep(network)
        if self.runtime == "onnx":
            self.graph_ = np.frombuffer(super().converted(), np.uint8)
            del self.weights_
            vars(self).pop("_sessions", None)

    def converted(self) -> bytes:
        return self.graph_.tobytes() if self.runtime == "onnx" else super().converted()

    def to_onnx(self, graph: OnnxGraph, planes: Value) -> Value:
        return graph.shorten(super().to_onnx(graph, planes))

    def __getstate__(self) -> dict[str, Any]:  # A session cannot travel to a cluster's workers.
        return {name: value for name, value in vars(self).items() if name != "_sessions"}

    def _session(self, threads: int) -> Any:
        """Batches run side by side with a thread each, and a lone crop is given several."""
        sessions = vars(self).setdefault("_sessions", {})
        if threads not in sessions:
            sessions[threads] = open_session(self.converted(), "ide(runtime=onnx)", threads)
        return sessions[threads]

    def _backbone_size(self) -> tuple[int, int]:
        require_extra("timm", "deep", "ide")
        from reid_networks.networks import input_size

        return input_size(self.backbone)
