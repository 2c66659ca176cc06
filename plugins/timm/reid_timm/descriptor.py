"""The `timm` component. This file imports no torch, so its settings can be read without it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from reid_core import InputError, Setting
from reid_core.errors import require_extra
from reid_networks.descriptor import NetworkDescriptor

Side = Annotated[int, Setting("The input's size, in pixels.", at_least=16, at_most=2048)]


@dataclass
class Timm(NetworkDescriptor):
    """The pooled features of a pretrained network, which is not trained any further.

    Its weights are downloaded once, on first use. A saved model carries them.
    """

    name: Annotated[str, Setting("One of timm's models, such as resnet50.")]
    height: Side = 256
    width: Side = 128
    weights: Annotated[
        Path | None, Setting("A .safetensors file of that model, instead of the download.")
    ] = None

    def __post_init__(self) -> None:
        require_extra("timm", "deep", "timm")
        if self.weights and self.weights.suffix != ".safetensors":
            raise InputError(f"timm's weights must be a .safetensors file, not {self.weights}.")
        from reid_networks.networks import timm_config

        self._fixed_size = getattr(timm_config(self.name), "fixed_input_size", False)
        self.size = (self.height, self.width)

    def network(self, initialise: bool) -> Any:
        from torch import nn

        from reid_networks.networks import Standardise, timm_trunk

        options: dict[str, Any] = {"img_size": self.size} if self._fixed_size else {}
        if self.weights:
            options["pretrained_cfg_overlay"] = {"file": str(self.weights)}
        trunk = timm_trunk(self.name, initialise, **options)
        return nn.Sequential(Standardise(trunk), trunk)
