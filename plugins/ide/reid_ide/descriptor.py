"""The `ide` component. This file imports no torch, so its settings can be read without it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Images, Training
from reid_core.errors import require_extra
from reid_core.toolkit.arrays import unit_rows
from reid_networks.descriptor import NetworkDescriptor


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
            "AdamW's highest learning rate. Unset, it is 1e-3, or 1e-4 without batch norm.",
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

    pooling = "max"

    def __post_init__(self) -> None:
        require_extra("timm", "deep", "ide")
        if self.weights and not self.pretrained:
            raise InputError("ide cannot have both weights and pretrained=false. Drop one.")
        from reid_networks.networks import input_size

        self.size = input_size(self.backbone)

    @property
    def needs_training(self) -> bool:
        return self.epochs > 0

    def network(self, initialise: bool) -> Any:
        from reid_networks.networks import Network

        download = initialise and self.pretrained and not self.weights
        network = Network(self.backbone, self.needs_training, download)
        if initialise and self.weights:
            network.load_trunk(self.weights)
        return network

    def fetch_weights(self) -> None:
        from reid_ide.training import seeded

        if not (self.needs_training or "weights_" in vars(self)):
            with seeded(0):
                super().fetch_weights()

    def fit(self, training: Training) -> Self:
        from reid_ide.training import seeded, train
        from reid_networks.hardware import Hardware

        checkpoint, hardware = training.recall(), Hardware(self.device, self.precision)
        if not hardware.is_present:
            raise InputError(f"There is no {self.device} device to train on. Set ide.device=cpu.")
        with seeded(training.seed):
            network = self.network(initialise=not checkpoint)
            if self.pretrained:
                network.freeze_early_layers()
            if self.epochs:
                train(network, training, checkpoint, self.epochs, self.rate, hardware)
        self.keep(network)
        return self

    def transform(self, images: Images) -> Floats:
        return unit_rows(super().transform(images))
