"""The `ide` component. This file imports no torch, so its settings can be read without it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Images, Training
from reid_core.errors import require_extra
from reid_core.toolkit.arrays import unit_rows


@dataclass
class Ide:
    """Trains a network to classify the training identities, and takes the layer before the last.

    It uses CUDA or MPS if there is one, and bfloat16 where that is faster. Each epoch is saved in
    the cache, so an interrupted training resumes and a finished one is never repeated.
    """

    backbone: Annotated[
        str, Setting("caffenet, which is the paper's, or any of timm's models by name.")
    ] = "resnet18"
    epochs: Annotated[
        int,
        Setting("With 0 it stays as pretrained, and needs no labels.", at_least=0, at_most=1000),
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
    def supervised(self) -> bool:
        return self.epochs > 0

    def fit(self, training: Training) -> Self:
        from reid_ide.training import train
        from reid_networks.inference import weights_of

        self.weights_ = weights_of(train(self, training))
        vars(self).pop("_embedder", None)
        return self

    def transform(self, images: Images) -> Floats:
        return unit_rows(self._embedder(images))

    @cached_property
    def _embedder(self) -> Callable[[Images], Floats]:
        from reid_networks.inference import Embedder
        from reid_networks.networks import Network

        return Embedder(Network(self.backbone, self.epochs > 0), self.weights_)
