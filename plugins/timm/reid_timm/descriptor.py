"""The `timm` component. This file imports no torch, so its settings can be read without it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Images
from reid_core.errors import require_extra

Side = Annotated[int, Setting("The input's size, in pixels.", at_least=16, at_most=2048)]

_loading = threading.Lock()


@dataclass
class Timm:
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
        self._embed: Callable[[Images], Floats] | None = None
        self.size = (self.height, self.width)

    def transform(self, images: Images) -> Floats:
        with _loading:
            self._embed = self._embed or self._load()
        return self._embed(images)

    def _load(self) -> Callable[[Images], Floats]:
        from torch import nn

        from reid_networks.inference import Embedder, weights_of
        from reid_networks.networks import Standardise, timm_trunk

        restored = hasattr(self, "weights_")
        options: dict[str, Any] = {"img_size": self.size} if self._fixed_size else {}
        if self.weights:
            options["pretrained_cfg_overlay"] = {"file": str(self.weights)}
        trunk = timm_trunk(self.name, not restored, **options)
        network = nn.Sequential(Standardise(trunk), trunk)
        if not restored:
            self.weights_ = weights_of(network)
        return Embedder(network, self.weights_)
